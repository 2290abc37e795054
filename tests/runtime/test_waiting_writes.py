"""On a real server: writes that wait for a lock, or for each other, hold nobody else up."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from uuid import UUID

import pytest

from memories.models import Memory
from tests.support.board import at_once
from tests.support.direct import database_of
from tests.support.server import eventually

WAITERS = "SELECT count(*) FROM pg_locks WHERE NOT granted"


@contextmanager
def locked(server, account):
    """As a long write has it. Yields a count of the connections that wait for a lock."""
    with database_of(server) as database, database.transaction():
        key = Memory(id=UUID(account.memory_id))._lock_key
        database.execute("SELECT pg_advisory_xact_lock(%s)", [key])
        yield lambda: database.execute(WAITERS).fetchone()[0]


@pytest.mark.parametrize("writers", [3, 50])
def test_recalls_are_answered_while_writers_wait_for_a_memory(server, account, writers):
    other = account.new_memory()
    account.record("The cache lives in SQLite.")
    other.record("The cache lives in Redis.")
    with ThreadPoolExecutor(writers) as pool:
        with locked(server, account) as waiters:
            write = partial(account.record, skip_duplicates=False)
            writes = [pool.submit(write, f"note {n}") for n in range(writers)]
            eventually(waiters)
            for _ in range(3):
                assert account.recall("cache") and other.recall("cache")
                assert other.record("Another memory takes writes.")["accepted"]
            eventually(lambda: waiters() == 0)
            assert not any(each.done() for each in writes)
        assert [each.result()["written"] for each in writes] == [1] * writers
    assert account.index()["passages"] == 1 + writers


def test_simultaneous_claims_under_one_key_take_one_task_even_if_they_wait_for_it(account):
    path = f"/memories/{account.memory_id}/insights/action-items/claim"
    headers = {"Idempotency-Key": account.memory_id}
    claim = partial(account.call, "POST", path, {"wait_seconds": 100}, headers=headers)
    with ThreadPoolExecutor(1) as pool:
        claims = pool.submit(at_once, [claim] * 6)
        for _ in range(10):
            account.board()
        account.post_tasks([f"Task {n}" for n in range(6)])
        first, *others = claims.result()
    assert first["claimed"] and others == [first] * 5
    assert account.board()["totals"]["open"] == 5


def test_recalls_are_answered_while_claims_wait_for_a_board(server, account):
    account.record("The cache lives in SQLite.")
    tasks = account.post_tasks([f"Task {n}" for n in range(16)])
    with ThreadPoolExecutor(16) as pool:
        with database_of(server) as database, database.transaction():
            board = "SELECT FROM squads_board WHERE memory_id = %s FOR UPDATE"
            database.execute(board, [account.memory_id])
            claims = [pool.submit(account.claim_next, f"w{n}") for n in range(16)]
            eventually(lambda: database.execute(WAITERS).fetchone()[0])
            assert account.recall("cache")
            eventually(lambda: not database.execute(WAITERS).fetchone()[0])
            assert not any(each.done() for each in claims)
        assert {each.result()["task"]["id"] for each in claims} == set(tasks)
