"""Work that serves every tenant goes on when it fails for one of them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.utils import timezone

from memories import sweeping
from memories.catalog import access_memory
from squads.board import watching
from squads.board.state import BoardState
from squads.jobs import end_lapsed_leases
from squads.models import Board, Schedule, Task
from squads.schedules.firing import fire_due
from tests.support.api import on_own_connection, run_out_lease


def fire_tomorrow():
    fire_due(timezone.now() + timedelta(days=1))


def schedule_for(*agents):
    """The first one's is due first."""
    for hours, each in enumerate(agents, 1):
        due = timezone.now() + timedelta(hours=hours)
        each.ok("POST", "schedules", {"title": "Tidy up", "run_at": due.isoformat()})


def test_a_schedule_that_raises_holds_up_no_other(agent, outsider):
    schedule_for(agent, outsider)
    Schedule.across_tenants.filter(memory_id=agent.memory_id).update(timezone="Mars/Olympus")
    with pytest.raises(KeyError, match="Mars"):
        fire_tomorrow()
    assert (agent.board()["total"], outsider.board()["total"]) == (0, 1)


@pytest.mark.django_db(transaction=True)
def test_a_memory_that_stays_locked_is_left_for_the_next_round(agent, outsider, monkeypatch):
    monkeypatch.setattr(sweeping, "PATIENCE_SECONDS", 0.01)
    schedule_for(agent, outsider)
    with ThreadPoolExecutor() as pool, transaction.atomic():
        access_memory(agent.caller, agent.memory_id).lock()
        pool.submit(on_own_connection(fire_tomorrow)).result(timeout=60)
    assert (agent.board()["total"], outsider.board()["total"]) == (0, 1)
    fire_tomorrow()
    assert (agent.board()["total"], outsider.board()["total"]) == (1, 1)


def test_a_board_that_raises_holds_up_no_other_lease(agent, outsider):
    tasks = [each.post_task("Orphaned") for each in (agent, outsider)]
    for each, task in zip((agent, outsider), tasks, strict=True):
        each.claim(task)
        run_out_lease(task)
    Board.across_tenants.filter(memory_id=agent.memory_id).update(totals=7)
    with pytest.raises(TypeError):
        end_lapsed_leases()
    assert [Task.across_tenants.get(id=x).status for x in tasks] == ["claimed", "open"]


def test_the_watcher_outlives_any_error(monkeypatch, settings, caplog):
    memory_id, reads = uuid4(), []

    def read(_):
        reads.append(None)
        if len(reads) == 1:
            raise RuntimeError("Not the database's.")
        return {memory_id: BoardState(timezone.now(), last_entry=len(reads))}

    async def wait_twice():
        watcher = watching.Watcher()
        for _ in range(2):
            await asyncio.wait_for(watcher.changed(watching.Watch(memory_id, after=3)), 60)

    monkeypatch.setattr(watching, "_read", read)
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.01)
    settings.REDIS_URL = "no address at all"
    asyncio.run(wait_twice())
    assert len(reads) >= 4
    assert caplog.text.count("Nudges could not be heard") > 1
