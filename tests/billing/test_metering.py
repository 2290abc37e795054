import csv
import io
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from functools import partial

import pytest
from django.db import connection, transaction
from django.db.models import F, Sum
from django.utils.html import strip_tags

from awareness.core import sql
from awareness.workflows.onboarding import close_workspace
from billing import metering
from billing.models import Usage
from billing.plans import standing_of
from memories.models import Event
from tests.support.api import CARDS, migrate, on_own_connection
from tests.support.board import at_once


def used(agent):
    return tuple(standing_of(agent.caller.workspace_id).used.values())


def stored(agent):
    events = Event.objects.of(agent.caller.workspace_id)
    return events.aggregate(bytes=Sum("size", default=0))["bytes"]


def test_repeats_retries_refusals_and_listings_are_free(agent, redis_down):
    for _ in range(2):
        agent.record("one", insights={"knowledge_cards": ["a card"], "action_items": ["a task"]})
        agent.write({"content": "two", "skip_duplicates": False}, Idempotency_Key="k")
    assert agent.send("POST", "content", {"content": "x", "timestamp": "?"}).status_code == 400
    agent.contents(), agent.context(), agent.recall(""), agent.cards()
    assert used(agent)[:2] == (4, 0)
    agent.recall("one"), agent.context("query=one"), agent.cards("query=card")
    agent.tool("awareness_recall", query="one")
    assert used(agent)[:2] == (4, 4)


def test_stored_bytes_follow_every_write_and_deletion(agent):
    other = agent.new_memory()
    other.record("支付" * 100)
    event, card = agent.record("x" * 50)["id"], agent.card("A card")["id"]
    for step in (
        lambda: agent.ok("PATCH", f"{CARDS}/{card}", {"summary": "A much longer card"}),
        metering.gather_shares,
        lambda: agent.ok("DELETE", f"content/{event}"),
        lambda: other.ok("DELETE", ""),
        lambda: agent.ok("DELETE", f"{CARDS}/{card}"),
    ):
        step()
        assert used(agent)[2] == stored(agent)
    assert used(agent) == (4, 0, 0)


def test_a_new_month_resets_the_counts_but_not_the_bytes(agent):
    agent.record("Last month")
    Usage.across_tenants.update(day=F("day") - timedelta(days=32))
    assert used(agent) == (0, 0, 10)
    metering.gather_shares()
    assert used(agent) == (0, 0, 10)


def test_what_was_stored_before_there_was_a_meter_is_counted(agent):
    agent.record("x" * 70)
    migrate(("billing", None))
    migrate()
    assert used(agent) == (0, 0, 70)


@pytest.mark.django_db(transaction=True)
def test_it_is_exact_under_concurrency_while_it_is_swept(agent):
    calls = [partial(agent.record, f"note {n % 16}") for n in range(32)]
    calls += [partial(agent.recall, "note")] * 16 + [metering.gather_shares] * 6
    at_once([on_own_connection(call) for call in calls])
    assert used(agent) == (16, 16, stored(agent))


@pytest.mark.django_db(transaction=True)
def test_a_count_does_not_wait_for_another_that_is_uncommitted(agent):
    with transaction.atomic():
        metering.charge_writes(agent.caller, agent.memory_id, 1)
        at_once(
            [on_own_connection(partial(metering.charge_writes, agent.caller, agent.memory_id, 2))]
        )
        assert used(agent)[0] == 3


@pytest.mark.django_db(transaction=True)
def test_a_recall_and_its_workspaces_deletion_both_end_cleanly(agent):
    agent.record("note")
    searched, last_step = threading.Event(), threading.Event()
    waiting = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"

    def count_late(execute, statement, *rest):
        if "INSERT INTO billing_usage" in statement:
            searched.set()
            assert last_step.wait(60)
        return execute(statement, *rest)

    def recall():
        with connection.execute_wrapper(count_late):
            return agent.send("POST", "retrieve", {"query": "note"})

    def count_before_the_last_step(execute, statement, *rest):
        if statement.startswith('DELETE FROM "accounts_workspace"'):
            last_step.set()
            while wait([recalling], 0.02).not_done and not sql.run(waiting):
                pass
        return execute(statement, *rest)

    with ThreadPoolExecutor(1) as pool, connection.execute_wrapper(count_before_the_last_step):
        recalling = pool.submit(on_own_connection(recall))
        assert searched.wait(60)
        close_workspace(agent.caller)
    reply = recalling.result()
    assert (reply.status_code, "just been deleted" in reply.text) == (404, True)
    assert not Usage.across_tenants.exists()


def test_the_csv_has_each_key_and_day_and_no_formula(agent):
    named = agent.new_memory("=cmd|'/c calc'!A1")
    named.record_all(["a", "b"])
    agent.new_memory(' @x;+1,"y"').recall("z")
    text = agent.browser().get("/usage.csv").content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(x["memory"], x["writes"], x["recalls"]) for x in rows] == [
        ("'=cmd|'/c calc'!A1", "2", "0"),
        ("'@x;'+1,\"y\"", "0", "1"),
    ]
    assert rows[0]["agent_id"] == named.key_id


def test_one_of_a_thing_is_named_in_the_singular(agent, limit, settings):
    def page():
        return " ".join(strip_tags(agent.browser().get("/usage").text).split())

    agent.record("note")
    limit(seats=1)
    assert "1 of 3 memories 1 of 1 member 0 of 3 tasks held at once" in page()
    assert "a limit of 1 member," in agent.browser().post("/members/invite", {"role": "admin"}).text
    settings.BILLING = False
    assert "1 write this month 0 recalls this month" in page()
    assert "1 memory 1 member 0 tasks held" in page()
