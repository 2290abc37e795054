import re
import threading
from collections import Counter
from functools import partial
from types import SimpleNamespace

import pytest
from django.test import Client

from awareness.accounts.members import invite
from awareness.workflows import usage
from awareness.workflows.onboarding import account_for
from billing import metering, quotas
from tests.support.api import CARDS, on_own_connection, send, tool_call, tool_result
from tests.support.board import at_once

TASKS = "insights/action-items"


def test_with_billing_off_nothing_is_limited_or_sold(agent, limit, settings):
    limit(memories=1, monthly_writes=0, monthly_recalls=0, requests_per_minute=0)
    settings.BILLING = False
    assert "notice" not in agent.new_memory().record("Free of charge")
    assert agent.recall("x") == []
    assert not re.search("(?i)upgrade|plan|billing", agent.browser().get("/usage").text)


def test_writes_get_a_grace_with_a_notice_and_then_a_402_that_says_what_to_do(agent, limit):
    limit(monthly_writes=20)
    assert "notice" not in agent.record_all(f"note {n}" for n in range(20))
    assert "writes stop at 110%" in agent.record("Past the limit")["notice"]
    assert "writes stop at 110%" in agent.card("The last")["notice"]
    refusal = agent.send("POST", "content", {"content": "One too many"})
    facts = refusal.json()["limit"]
    assert (refusal.status_code, facts["name"], facts["limit"], facts["used"]) == (
        402,
        "monthly_writes",
        20,
        22,
    )
    said = ("20 writes a month", "used 22", facts["resets_on"], facts["upgrade_url"])
    assert all(each in refusal.json()["detail"] for each in said)
    assert agent.record("Past the limit")["duplicates"] == 1


def test_no_front_end_goes_round_a_limit(agent, limit):
    agent.card("Earlier")
    limit(monthly_writes=0, monthly_recalls=0, memories=1)
    home, browser = f"/memories/{agent.memory_id}", agent.browser()
    refused = [
        agent.send("POST", CARDS, {"summary": "x"}),
        agent.send("POST", TASKS, {"title": "x"}),
        agent.send("POST", "skills", {"name": "x", "summary": "x"}),
        *(agent.send("POST", "insights/submit", {x: ["x"]}) for x in ("entities", "action_items")),
        agent.upload("a.md", b"x"),
        agent.send("POST", "retrieve", {"query": "x"}),
        agent.send("GET", f"{CARDS}?query=x"),
        agent.send("POST", "/api/v1/memories", {"name": "x"}),
        browser.post(f"{home}/cards/new", {"summary": "x"}),
        browser.get(f"{home}/search?q=x"),
        browser.post("/memories", {"name": "x"}),
    ]
    assert [each.status_code for each in refused] == [402] * len(refused)
    keyless = f"/k/{agent.token().key}/localhost/mcp"
    for name in ("awareness_record", "awareness_recall"):
        reply = send("POST", keyless, tool_call(name, content="x", query="x")).json()
        assert tool_result(reply)["code"] == "LIMIT_REACHED"
    started = agent.context("query=x")
    assert ("not searched" in started["notice"], len(started["knowledge_cards"])) == (True, 1)


def test_after_a_downgrade_all_is_kept_and_listing_deleting_and_finishing_work(agent, limit):
    event, other = agent.record("Kept")["id"], agent.new_memory()
    tasks = agent.post_tasks([*"abcd"])
    limit(held_tasks=4)
    for task in tasks:
        agent.claim(task)
    limit(
        **dict.fromkeys(
            ["monthly_writes", "monthly_recalls", "stored_bytes", "memories", "held_tasks"], 0
        )
    )
    assert (agent.contents(), other.contents()) == (["Kept"], [])
    assert agent.move(tasks[0], "doing")["status"] == "doing"
    agent.move(tasks[0], "done", result="Finished anyway.")
    agent.move(tasks[1], "open", handoff={"goal": "Go on"})
    said = agent.tool("awareness_record", task_id=tasks[2], status="done", content="More")
    assert "plan limit" in said["notice"]
    finishing = {"content": "More", "insights": {"completed_tasks": [tasks[3]]}}
    assert agent.send("POST", "content", finishing).status_code == 402
    assert [agent.task(each)["status"] for each in tasks] == ["done", "open", "done", "done"]
    assert agent.send("POST", f"{TASKS}/claim", {}).status_code == 402
    agent.ok("DELETE", f"content/{event}"), other.ok("DELETE", "")


def test_deleting_makes_room(agent, limit):
    limit(stored_bytes=100)
    event = agent.record("x" * 100)["id"]
    assert (
        agent.send("POST", "content", {"content": "y" * 11}).json()["limit"]["name"]
        == "stored_bytes"
    )
    agent.ok("DELETE", f"content/{event}")
    assert agent.record("y" * 11)["written"] == 1


def test_the_request_rate_is_the_workspaces_whichever_key_asks(agent, limit, outsider):
    limit(requests_per_minute=2)
    replies = [agent.narrowed().send("GET", "") for _ in range(3)]
    assert [each.status_code for each in replies] == [200, 200, 429]
    assert ("upgrade" in replies[2].text, "Retry-After" in replies[2]) == (True, True)
    assert outsider.send("GET", "").status_code == 200


def test_owners_are_warned_once_at_four_fifths(agent, limit, settings, mailoutbox):
    settings.SENDS_MAIL = True
    member = agent.colleague("member")
    limit(monthly_writes=10, seats=10)
    for count, mails in ((7, 0), (8, 1), (9, 1)):
        agent.record_all(f"note {n}" for n in range(count))
        metering.gather_shares()
        usage.warn_owners()
        assert len(mailoutbox) == mails
        assert ("a limit of 10 writes" in agent.browser().get("/keys").text) == bool(mails)
    assert (mailoutbox[0].to, "used 8" in mailoutbox[0].body) == (["owner@example.com"], True)
    assert "a limit of" not in member.browser().get("/keys").text


def test_a_sign_up_into_a_full_workspace_makes_no_account(agent, limit):
    link, guest = invite(agent.caller, "member"), Client()
    limit(seats=1)
    assert agent.browser().post("/members/invite", {"role": "member"}).status_code == 402
    guest.get(link)
    form = {
        "email": "guest@example.com",
        **dict.fromkeys(["password1", "password2"], "a long phrase"),
    }
    assert "a limit of 1 member," in guest.post("/accounts/signup/", form).text
    limit(seats=2)
    assert guest.post("/accounts/signup/", form).status_code == 302


def creations(agent, name):
    if name == "memories":
        return [partial(agent.send, "POST", "/api/v1/memories", {"name": "x"})] * 32
    if name == "held_tasks":
        # On several boards, whose own locks do not order these claims.
        boards = [agent.new_memory() for _ in range(8)]
        claims = [(x, task) for x in boards for task in x.post_tasks([*"abcd"])]
        return [
            partial(x.send, "PATCH", f"{TASKS}/{task}", {"status": "claimed"}) for x, task in claims
        ]
    guests = [Client() for _ in range(32)]
    for n, guest in enumerate(guests):
        guest.force_login(account_for(f"guest{n}@example.com"))
    return [partial(guest.post, invite(agent.caller, "member")) for guest in guests]


@pytest.mark.parametrize(("name", "room"), [("memories", 4), ("seats", 4), ("held_tasks", 5)])
@pytest.mark.django_db(transaction=True)
def test_32_creations_at_once_never_pass_a_hard_limit(agent, limit, name, room):
    limit(**{"memories": 100, name: 5})
    replies = at_once([on_own_connection(call) for call in creations(agent, name)])
    assert Counter(each.status_code == 402 for each in replies) == {False: room, True: 32 - room}
    assert {x.name: x.used for x in usage.meters(agent.caller.workspace_id)}[name] == 5


@pytest.mark.django_db(transaction=True)
def test_the_control_without_the_lock_they_pass_it(agent, limit, monkeypatch):
    both_have_counted = threading.Barrier(2, timeout=60)
    limit(memories=2)
    monkeypatch.setattr(quotas, "sql", SimpleNamespace(execute=lambda *_: []))
    monkeypatch.setattr("memories.catalog.audit", lambda *_: both_have_counted.wait())
    replies = at_once([on_own_connection(call) for call in creations(agent, "memories")[:2]])
    assert [each.status_code for each in replies] == [201, 201]
