"""A memory has one lock, and writers that share it still store each event once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from awareness.core import sql
from memories.events import repeats
from memories.events.recording import NewEvent, record_events
from memories.models import Event, Memory
from tests.support.api import Agent

HELD = "SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"


def memory_of(agent):
    return Memory.across_tenants.get(id=agent.memory_id)


@pytest.fixture
def racer(transactional_db):
    return Agent.in_new_workspace("owner@example.com")


def side_by_side(*calls):
    def run(call):
        try:
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_a_long_write_and_a_deletion_each_take_one_lock(racer):
    with transaction.atomic():
        record_events(racer.caller, memory_of(racer), [NewEvent(f"note {n}") for n in range(150)])
        assert sql.run(HELD) == [("ShareLock",)]
    with transaction.atomic():
        memory_of(racer).lock()
        assert sql.run(HELD) == [("ExclusiveLock",)]


@pytest.mark.parametrize(
    "fields", [{}, {"session_id": "s"}, {"external_id": "m1"}], ids=lambda x: next(iter(x), "text")
)
def test_two_writers_that_both_find_no_original_store_one_event(racer, monkeypatch, fields):
    both_have_looked, look, looked = threading.Barrier(2, timeout=60), repeats.find_originals, []

    def look_and_wait(*arguments, **options):
        found = look(*arguments, **options)
        looked.append(bool(found))
        if len(looked) <= 2:
            both_have_looked.wait()
        return found

    def write():
        return record_events(racer.caller, memory_of(racer), [NewEvent("Hello.", **fields)])

    monkeypatch.setattr(repeats, "find_originals", look_and_wait)
    first, second = side_by_side(write, write)
    assert sorted(first.outcomes + second.outcomes) == ["duplicate", "written"]
    assert first.ids == second.ids == [str(Event.across_tenants.get().id)]
    assert looked == [False, False, True]


def test_long_writes_to_the_same_sessions_in_opposite_orders_both_end(racer):
    def write(sessions):
        events = [
            NewEvent(f"{sessions[0]} {n}", session_id=x) for x in sessions for n in range(110)
        ]
        return lambda: record_events(racer.caller, memory_of(racer), events).outcomes

    assert side_by_side(write("ab"), write("ba")) == [["written"] * 220] * 2


def test_the_handle_counts_what_every_write_of_a_request_redacts(agent):
    memory = memory_of(agent)
    for text in ("<private>a</private> one", "<private>b</private> two"):
        receipt = record_events(agent.caller, memory, [NewEvent(text)])
    memory.redactor().text("<private>only compared</private>")
    assert receipt.redactions == memory.redactions == {"private": 2}
    assert not memory_of(agent).redactions
