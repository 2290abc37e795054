"""A retry under an Idempotency-Key changes nothing, and gets the first reply."""

import json

import pytest
from django.db import OperationalError
from django.test import Client
from django.utils import timezone

from awareness.accounts.models import Member
from awareness.core import idempotency
from awareness.core.models import IdempotencyRecord
from memories.knowledge import upkeep
from memories.models import Memory
from tests.support.api import CARDS, tool_call, tool_result, whole_database

CLAIM = "insights/action-items/claim"
KEY = {"Idempotency_Key": "k"}


def stored_bytes():
    rows = IdempotencyRecord.across_tenants.values_list("receipt", "reply")
    return b"".join(bytes(each) for row in rows for each in row if each)


def test_a_claim_is_made_once_and_its_reply_cannot_be_read_from_the_database(agent):
    agent.post_tasks(["Feed the wombat", "Another"])
    first = agent.ok("POST", CLAIM, {}, **KEY)
    assert agent.ok("POST", CLAIM, {}, **KEY) == first
    assert agent.board()["totals"]["open"] == 1
    for secret in (first["claim_token"], "wombat"):
        assert stored_bytes() and secret.encode() not in stored_bytes()
    assert first["claim_token"] not in whole_database()


def test_a_failure_before_the_record_takes_the_write_with_it(agent, monkeypatch):
    def crash(*arguments, **options):
        raise OperationalError

    agent.post_tasks(["One", "Two"])
    with monkeypatch.context() as patch:
        patch.setattr(idempotency.Key, "keep", crash)
        assert agent.send("POST", CLAIM, {}, **KEY).status_code == 503
    assert agent.board()["totals"]["open"] == 2
    assert agent.ok("POST", CLAIM, {}, **KEY)["claimed"]


def test_the_order_of_fields_does_not_count_but_the_route_does(agent):
    first = agent.ok("POST", "journal", '{"topic": "a", "content": "b"}', **KEY)
    assert agent.ok("POST", "journal", '{"content":"b","topic":"a"}', **KEY) == first
    assert agent.send("POST", "content", {"topic": "a", "content": "b"}, **KEY).status_code == 409
    assert agent.send("POST", "retrieve", {"query": "b"}, **KEY).status_code == 200


def test_an_upload_is_known_under_another_boundary(agent):
    def upload(boundary, text):
        part = 'Content-Disposition: form-data; name="file"; filename="a.md"'
        body = f"--{boundary}\r\n{part}\r\n\r\n{text}\r\n--{boundary}--\r\n"
        headers = {"Authorization": f"Bearer {agent.key}", "Idempotency-Key": "k"}
        kind = f"multipart/form-data; boundary={boundary}"
        return Client().generic("POST", f"{agent.path}/upload_file", body, kind, headers=headers)

    first = upload("1111", "A note.").json()
    assert first["written"] == 1
    assert upload("2222", "A note.").json() == first
    assert upload("3333", "Another note.").status_code == 409


def test_a_tool_is_answered_under_the_id_of_the_retry_and_refused_in_its_own_way(agent):
    agent.post_tasks(["One", "Two", "Three"])
    claim = tool_call("awareness_task", action="next", memory_id=agent.memory_id)
    first = agent.ok("POST", "/mcp", claim, **KEY)
    assert agent.ok("POST", "/mcp", claim | {"id": "again"}, **KEY) == first | {"id": "again"}
    other = agent.ok("POST", "/mcp", tool_call("awareness_record", content="x"), **KEY)
    assert (other["result"]["isError"], tool_result(other)["code"]) == (True, "CONFLICT")

    batch = [{"method": "notifications/initialized"}, claim, {"id": 2, "method": "ping"}]
    replies = [agent.ok("POST", "/mcp", batch, Idempotency_Key="batch") for _ in range(2)]
    assert replies[0] == replies[1]
    assert agent.board()["totals"]["open"] == 1


def test_a_tool_that_fails_half_way_leaves_nothing_to_repeat(agent):
    call = tool_call("awareness_record", content="x", task_id="unknown", status="done")
    assert agent.ok("POST", "/mcp", call, **KEY)["result"]["isError"]
    assert agent.contents() == []


def test_a_caller_who_has_lost_access_learns_nothing(agent):
    member, body = agent.colleague("member"), {"summary": "The wombat sleeps by day."}
    member.ok("POST", CARDS, body, **KEY)
    Member.across_tenants.filter(id=member.caller.member_id).update(role="viewer")
    assert member.send("POST", CARDS, body, **KEY).status_code == 403

    agent.ok("POST", CARDS, body, **KEY)
    deleted = agent.ok("DELETE", "", Idempotency_Key="delete")
    assert agent.send("POST", CARDS, body, **KEY).status_code == 404
    assert agent.ok("DELETE", "", Idempotency_Key="delete") == deleted


@pytest.mark.parametrize("route", [CLAIM, "/mcp", "/mcp/lean"])
def test_after_a_deletion_a_retry_gets_its_ids_and_token_and_no_text(agent, route):
    task = agent.post_task("Feed the wombat", detail="A wombat eats grass.")
    body = {} if route == CLAIM else tool_call("awareness_task", action="next")
    assert "wombat" in agent.send("POST", route, body, **KEY).text
    agent.on_board("DELETE", f"/{task}")
    again = json.dumps(agent.ok("POST", route, body, **KEY))
    assert "wombat" not in again
    assert task in again and "claim_token" in again


def test_a_reply_that_has_lost_its_text_keeps_its_fields(agent):
    def shape(reply):
        return {x: shape(y) if x in ("task", "briefing") else type(y) for x, y in reply.items()}

    agent.record("A wombat eats grass.", session_id="s")
    agent.post_task("Feed the wombat", priority="high", metadata={"wombat": 1})
    cards = {"knowledge_cards": [{"summary": "Wombats dig.", "tags": 7, "pinned": "wombat"}]}
    calls = [(CLAIM, {}), ("insights/submit", cards)]
    first = [agent.ok("POST", *call, Idempotency_Key=call[0]) for call in calls]
    agent.ok("POST", "content/delete", {"session_id": "s"})
    again = [agent.ok("POST", *call, Idempotency_Key=call[0]) for call in calls]

    assert [shape(x) for x in again] == [shape(x) | {"notice": str} for x in first]
    assert "wombat" not in json.dumps(again).lower()
    for name in ("priority", "lease_expires_at"):
        assert again[0]["task"][name] == first[0]["task"][name]
    assert again[1]["cards_skipped"][0]["card_index"] == 0


def test_a_reply_keeps_its_text_while_nothing_is_deleted(agent):
    first = agent.ok("POST", CARDS, {"summary": "The wombat sleeps by day."}, **KEY)
    upkeep.tend(Memory.across_tenants.get(), timezone.now())
    agent.ok("POST", "content/delete", {"session_id": "nobody's"})
    assert agent.ok("POST", CARDS, {"summary": "The wombat sleeps by day."}, **KEY) == first


@pytest.mark.parametrize(
    ("route", "body"),
    [
        (CARDS, {"summary": "The wombat sleeps by day."}),
        ("skills", {"name": "Feed the wombat", "summary": "With grass."}),
        ("schedules", {"title": "Feed the wombat", "cron": "@daily"}),
    ],
)
@pytest.mark.parametrize("whole_memory", [False, True])
def test_a_deletion_leaves_no_reply_that_quotes_it(agent, outsider, route, body, whole_memory):
    outsider.ok("POST", route, body, **KEY)
    made = agent.ok("POST", route, body, **KEY)
    with_text = IdempotencyRecord.across_tenants.filter(reply__isnull=False)
    assert with_text.count() == 2
    agent.ok("DELETE", "" if whole_memory else f"{route}/{made['id']}")
    assert with_text.get().workspace_id == outsider.caller.workspace_id
    assert "wombat" not in agent.send("POST", route, body, **KEY).text.lower()
