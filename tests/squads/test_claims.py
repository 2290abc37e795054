"""What a claim costs, what it waits for, and what cannot lose it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest
from django.db import transaction

from awareness.core import sql
from awareness.workflows import briefing
from awareness.workflows.onboarding import close_workspace
from memories.catalog import access_memory, delete_memory
from squads.board.ledger import open_ledger
from squads.models import Entry, Task
from tests.support.api import on_own_connection
from tests.support.server import eventually
from tests.support.statements import statements

CLAIM = "insights/action-items/claim"


def on_the_board(call):
    return [each for each in statements(call) if "squads_" in each]


def test_the_statements_of_a_claim_a_renewal_and_a_finish(agent):
    first, _ = agent.post_tasks(["First", {"title": "Second", "after": ["First"]}])
    claim = {}
    assert len(on_the_board(lambda: claim.update(agent.claim_next()))) == 1
    as_holder = partial(agent.move, first, claim_token=claim["claim_token"])
    # The lock, the task, its change and the log.
    assert len(on_the_board(lambda: as_holder("doing"))) == 4
    # Also the task for the event, its dependents, and a change to each of them.
    assert len(on_the_board(lambda: as_holder("done", result="Done."))) == 7
    # Also the results that it builds on.
    assert len(on_the_board(agent.claim_next)) == 2
    assert len(on_the_board(agent.claim_next)) == 3


def test_only_a_move_that_records_an_event_locks_the_memory(agent):
    def locks_the_memory(call):
        return any("pg_advisory" in each for each in statements(call))

    task = agent.post_task("Plain")
    assert not locks_the_memory(agent.claim_next)
    assert not locks_the_memory(lambda: agent.move(task, "doing"))
    assert not locks_the_memory(lambda: agent.move(task, priority="high"))
    assert locks_the_memory(lambda: agent.move(task, "done"))


@pytest.mark.parametrize("verifier", ["lead", "Worker"])
def test_a_claim_of_the_next_task_does_what_a_claim_by_its_id_does(agent, verifier):
    tasks = agent.post_tasks(["One", "Two"])
    for task in tasks:
        agent.claim(task, "earlier")
        agent.move(task, "open", reason="Try again.")
        agent.move(task, result="Half of it.", handoff={"goal": "The rest"}, verified_by=verifier)
    by_next = agent.claim_next("worker", lease_seconds=90)
    by_id = agent.move(tasks[1], "claimed", agent_role="worker", lease_seconds=90)

    def stored(task_id):
        task = Task.across_tenants.values().get(id=task_id)
        entry = Entry.across_tenants.filter(task_id=task_id).values().latest("number")
        now = task.pop("updated_at")
        assert entry["created_at"] == now
        task["lease_expires_at"] -= now
        own = ("id", "title", "created_at", "claim_digest", "task_id", "number")
        return [{name: x for name, x in row.items() if name not in own} for row in (task, entry)]

    assert stored(tasks[0]) == stored(tasks[1])
    assert by_next["briefing"]["reopened"] == by_id["briefing"]["reopened"] == "Try again."
    board = agent.board()
    assert ({x: n for x, n in board["totals"].items() if n}, board["last_event_id"]) == (
        {"claimed": 2},
        10,
    )


@pytest.mark.parametrize("by_id", [False, True])
@pytest.mark.parametrize("fault", [lambda *_: 1 / 0, lambda *_: sql.run("SELECT 1 / 0")])
def test_a_briefing_that_fails_does_not_lose_the_token(agent, monkeypatch, by_id, fault):
    first, task = agent.post_tasks(["First", {"title": "Second", "after": ["First"]}])
    agent.move(first, "done", result="Half of it.")
    monkeypatch.setattr(briefing, "recall_for_free", fault)
    claim = agent.move(task, "claimed") if by_id else agent.claim_next()
    assert claim["briefing"]["truncated"]
    assert claim["briefing"]["dependencies"][0]["result"] == "Half of it."
    assert agent.move(task, "doing", claim_token=claim["claim_token"])["status"] == "doing"


@contextmanager
def meanwhile():
    """Lends a way to start calls on other connections. They have ended when the block has."""
    with ThreadPoolExecutor() as pool:
        yield lambda call, *arguments: pool.submit(on_own_connection(partial(call, *arguments)))


def until_waiting(count):
    query = "SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted"
    eventually(lambda: sql.run(query) == [(count,)])


@pytest.mark.django_db(transaction=True)
def test_a_claim_and_a_renewal_do_not_wait_for_an_import(agent):
    task = agent.post_task("Urgent")
    with meanwhile() as start, transaction.atomic():
        access_memory(agent.caller, agent.memory_id).lock()
        assert start(agent.claim_next).result(timeout=60)["claimed"]
        assert start(agent.move, task, "doing").result(timeout=60)["status"] == "doing"


@pytest.mark.django_db(transaction=True)
def test_a_claim_that_waited_for_the_lock_finds_what_became_ready_meanwhile(agent):
    first, second = agent.post_tasks(["First", {"title": "Second", "after": ["First"]}])
    with meanwhile() as start, transaction.atomic():
        agent.move(first, "done")
        claim = start(agent.claim_next)
        until_waiting(1)
    assert claim.result()["task"]["id"] == second


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("whole_workspace", [False, True])
def test_moves_that_meet_a_deletion_get_404(agent, whole_workspace):
    path = f"insights/action-items/{agent.post_task('Doomed')}"
    moves = [("PATCH", path, {"status": status}) for status in ("claimed", "done")]
    with meanwhile() as start, transaction.atomic():
        if whole_workspace:
            close_workspace(agent.caller)
        else:
            delete_memory(agent.caller, agent.memory_id)
        replies = [start(agent.send, *each) for each in [("POST", CLAIM, {}), *moves]]
        until_waiting(3)
    assert [each.result().status_code for each in replies] == [404] * 3


@pytest.mark.django_db(transaction=True)
def test_a_deletion_that_meets_a_move_waits_for_it(agent):
    task_id = agent.post_task("Doomed")
    memory = access_memory(agent.caller, agent.memory_id)
    with meanwhile() as start, open_ledger(memory) as ledger:
        deletion = start(delete_memory, agent.caller, agent.memory_id)
        until_waiting(1)
        ledger.update(task := ledger.find_task(task_id), {"title": "Changed"})
        ledger.log(task, Entry.Action.EDITED)
    deletion.result()
    assert not (Task.across_tenants.exists() or Entry.across_tenants.exists())
