"""Deleting a workspace, however many memories it has and whoever is writing to them."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import pytest
from django.db import connection, transaction

from awareness.accounts.models import Workspace
from awareness.core import sql
from awareness.core.errors import NotFound
from awareness.workflows.onboarding import close_workspace
from memories.catalog import create_memory
from memories.models import Memory
from tests.support.api import on_own_connection, whole_database

HELD = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"


@pytest.mark.django_db(transaction=True)
def test_300_memories_go_under_one_lock_at_a_time_while_agents_write(agent, outsider):
    home = agent.caller.workspace_id
    made = Memory.across_tenants.bulk_create(Memory(workspace_id=home) for _ in range(300))
    outsider.record("Not theirs to delete")
    started, held = threading.Barrier(4), []

    def keep_sending(request):
        statuses = [request(0).status_code]
        started.wait(60)
        while statuses[-1] != 401:
            statuses.append(request(len(statuses)).status_code)
        return statuses

    def write(number):
        body = {"memory_id": str(made[number % 300].id), "content": f"A zebra, {number}"}
        return agent.send("POST", "/api/v1/mcp/events", body)

    def create(number):
        return agent.send("POST", "/api/v1/memories", {"name": f"A zebra, {number}"})

    def count_locks(execute, statement, *rest):
        if "DELETE" in statement and "memories_memory" in statement:
            held.append(sql.run(HELD)[0][0])
        return execute(statement, *rest)

    with ThreadPoolExecutor(3) as pool, connection.execute_wrapper(count_locks):
        agents = [
            pool.submit(on_own_connection(partial(keep_sending, each)))
            for each in (write, write, create)
        ]
        started.wait(60)
        close_workspace(agent.caller)
    assert {status for each in agents for status in each.result()} <= {200, 201, 401, 404}
    assert len(held) > 300
    assert max(held) == 1
    left = whole_database()
    assert (str(home) in left, "zebra" in left, "Not theirs" in left) == (False, False, True)


@pytest.mark.django_db(transaction=True)
def test_a_write_that_is_under_way_is_waited_for_and_then_deleted(agent):
    blocked = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    # So that the next write has no need to note the key's use, which would lock that instead.
    agent.record("An earlier note")
    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        agent.record("A zebra")
        closing = pool.submit(on_own_connection(partial(close_workspace, agent.caller)))
        while not sql.run(blocked):
            assert wait([closing], 0.02).not_done
    closing.result()
    assert ("zebra" in whole_database(), Workspace.objects.exists()) == (False, False)


def test_a_memory_that_is_made_meanwhile_goes_too(agent):
    late = []

    def make_one_more(execute, statement, *rest):
        if "DELETE" in statement and "memories_memory" in statement and not late:
            late.append(create_memory(agent.caller, name="Late"))
            agent.narrowed().write({"memory_id": str(late[0].id), "content": "A zebra"})
        return execute(statement, *rest)

    with connection.execute_wrapper(make_one_more):
        close_workspace(agent.caller)
    assert late
    assert ("zebra" in whole_database(), Workspace.objects.exists()) == (False, False)


def test_a_request_that_was_let_in_before_the_deletion_is_refused_cleanly(agent):
    close_workspace(agent.caller)
    with pytest.raises(NotFound, match="just been deleted"):
        create_memory(agent.caller, name="Too late")
    assert not Memory.across_tenants.exists()
