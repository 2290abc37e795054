"""Postgres or Redis is there, and does not work."""

from contextlib import contextmanager

import httpx
import pytest

from tests.faults.faults import frozen
from tests.support import template
from tests.support.direct import database_of
from tests.support.server import Server, eventually


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with template.migrated(Server(tmp_path_factory.mktemp("frozen"))) as running:
        yield running


@pytest.fixture
def account(service):
    eventually(lambda: readiness(service) == (200, "ok"))
    return service.first_account().new_memory()


def readiness(service):
    reply = httpx.get(f"{service.url}/readyz", timeout=60, trust_env=False)
    return reply.status_code, reply.json()["status"]


def write(account):
    body = {"memory_id": account.memory_id, "content": "once", "skip_duplicates": False}
    return account.http.post(
        "/mcp/events", json=body, headers={"Idempotency-Key": body["memory_id"]}
    )


def test_a_frozen_postgres_is_not_waited_for(service, account):
    with frozen(service.children()["Postgres"]):
        assert write(account).status_code == 503
        assert readiness(service) == (503, "unavailable")
    eventually(lambda: write(account).is_success)
    assert account.index()["passages"] == 1


def test_a_frozen_redis_is_done_without(service, account):
    with frozen(service.children()["Valkey"]):
        assert write(account).is_success
        assert account.recall("once")
        assert readiness(service) == (200, "degraded")


@contextmanager
def postgres_with(service, setting, value):
    with database_of(service) as database:
        database.execute(f"ALTER SYSTEM SET {setting} = {value}")
        database.execute("SELECT pg_reload_conf()")
        try:
            yield
        finally:
            database.execute(f"ALTER SYSTEM RESET {setting}")
            database.execute("SELECT pg_reload_conf()")


def test_a_postgres_with_no_room_for_a_file_is_not_ready(service, account):
    with postgres_with(service, "temp_file_limit", 0):
        eventually(lambda: readiness(service) == (503, "unavailable"))


def test_a_postgres_that_has_turned_read_only_says_so(service, account):
    with postgres_with(service, "default_transaction_read_only", "on"):
        eventually(lambda: readiness(service) == (503, "unavailable"))
        refused = write(account)
        assert (refused.status_code, "read-only" in refused.json()["detail"]) == (503, True)
