import re

import pytest

from awareness.cli import demo
from awareness.client.connections import Connection
from awareness.workflows.needs import needs_of
from awareness.workflows.usage import meters
from memories.events import activity
from memories.models import Memory, Review
from tests.support.api import embed_everything, send
from tests.support.tour import kind_of, tour


@pytest.fixture
def filled(agent, monkeypatch):
    def call(server, method, path, body=None):
        embed_everything()
        reply = send(method, path, body, Authorization=f"Bearer {server.api_key}")
        assert reply.status_code in (200, 201), reply.text
        assert "current_status" not in reply.json(), "A move was lost."
        assert '"error"' not in reply.text, "A record was refused."
        return reply.json()

    monkeypatch.setattr(Connection, "call", call)
    monkeypatch.setattr(demo, "current_connection", lambda: Connection("", agent.key))
    demo.fill_demo()
    return Memory.across_tenants.get(name="Harbour (demo)")


def test_the_demo_shows_what_agents_were_told_and_leaves_a_small_plan_room(agent, filled):
    assert {x.name: x.used for x in meters(agent.caller.workspace_id)}["held_tasks"] == 1
    assert activity.last_seen(filled).keys() == {"claude-code", "codex", "gemini"}
    assert activity.most_told(filled, 1)
    needs = {x.reason if isinstance(x, Review) else x.stage for x in needs_of(filled, 20, 0)}
    assert needs >= {"review", "question", "", "citation"}


def test_no_page_of_the_demo_offers_a_viewer_what_they_may_not_do(agent, filled):
    def offered_to(person):
        browser = person.browser()
        pages = [
            browser.get(x[0]).text for x in tour(browser.get, f"/memories/{filled.id}").values()
        ]
        actions = (
            re.findall(r'<form action="(/(?:w|memories)/[^"]+)"[^>]*"post"', x) for x in pages
        )
        return {kind_of(action).split("/", 3)[3] for found in actions for action in found}

    assert offered_to(agent.colleague("viewer")) == {
        "connect",
        "export",
        "keys",
        "keys/ID/revoke",
        "members/ID",
    }
    assert len(offered_to(agent)) > 20
