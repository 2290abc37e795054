"""A host runs a tool without asking because of its annotations, so they must be true."""

import json

import pytest
from django.db import transaction

from tests.support.api import CARDS, tool_call
from tests.support.furnishing import furnish
from tests.support.isolation_calls import fill
from tests.support.isolation_cases import MCP

ROUTES = ("mcp", "mcp/lean")
# What users stored, as they can read it back.
VIEWS = (f"{CARDS}?status=all", "content", "skills", "insights/action-items", "schedules")
_COUNTS_OF_USE = {"usage_count", "last_used_at", "decay_score", "salience", "updated_at"}
NOTE = {"content": "Deploys go out on Fridays.", "category": "decision"}


def annotations(agent, route):
    tools = agent.ok("POST", f"/{route}", {"id": 1, "method": "tools/list"})["result"]["tools"]
    return {tool["name"]: tool["annotations"] for tool in tools}


def stored(agent):
    replies = [agent.ok("GET", view) for view in VIEWS]
    parts = [part for x in replies for part in (x.values() if isinstance(x, dict) else [x])]
    rows = [row for part in parts if isinstance(part, list) for row in part]
    return {json.dumps({x: y for x, y in row.items() if x not in _COUNTS_OF_USE}) for row in rows}


def lean_record(agent, **arguments):
    return agent.ok("POST", "/mcp/lean", tool_call("awareness_record", **arguments))["result"]


@pytest.mark.parametrize("route", ROUTES)
def test_a_tool_does_no_more_than_it_says(agent, route):
    ids, hints = furnish(agent, "own"), annotations(agent, route)
    before = stored(agent)
    assert not any(each["openWorldHint"] for each in hints.values())
    for name in (x for x in hints if not hints[x]["destructiveHint"]):
        with transaction.atomic():
            for arguments in MCP[route][name]:
                reply = agent.ok("POST", f"/{route}", tool_call(name, **fill(arguments, ids)))
                assert not reply["result"]["isError"]
            after = stored(agent)
            transaction.set_rollback(True)
        assert after == before if hints[name]["readOnlyHint"] else after >= before, name


def test_the_full_tools_that_can_overwrite_say_so(agent):
    hints = annotations(agent, "mcp")
    changing = ("record", "card", "forget", "mark_skill_used", "task", "schedule")
    assert [x for x in hints if hints[x]["destructiveHint"]] == [f"awareness_{x}" for x in changing]
    assert not any(x["readOnlyHint"] and x["destructiveHint"] for x in hints.values())


def test_no_unlisted_argument_makes_the_lean_record_take_something_away(agent):
    person = agent.narrowed(personal=True)
    agent.card(NOTE["content"], category="decision", pinned=True)
    card = agent.card("Deploys need two approvals.", key="deploys")
    own = person.ok("POST", f"/api/v1/memories/personal/{CARDS}", {"summary": "Likes tabs."})
    before, replacing = stored(agent), {"knowledge_cards": [{"summary": "No.", "key": "deploys"}]}
    for arguments in [
        {"content": json.dumps(replacing)},
        {"content": "No.", "category": "decision", "key": "deploys"},
        {"content": "No.", "category": "decision", "supersedes": card["id"]},
        {"content": "Likes spaces.", "personal": True, "supersedes": own["id"]},
    ]:
        assert lean_record(person, **arguments)["isError"], arguments
    assert not lean_record(agent, **NOTE, pinned=False)["isError"]
    assert stored(agent) == before


def test_a_preference_that_is_saved_under_its_key_again_keeps_its_earlier_words(agent):
    person = agent.narrowed(personal=True)
    for content in ("Likes tabs.", "Likes spaces."):
        lean_record(person, content=content, personal=True, key="indent")
    (card,) = person.ok("GET", f"/api/v1/memories/personal/{CARDS}")["cards"]
    history = person.tool("awareness_card", action="get", id=card["id"])["history"]
    assert [each["summary"] for each in history] == ["Likes spaces.", "Likes tabs."]
