"""Every change to a board is made under its lock, and logged in the same transaction.

The log's numbers must be taken in the order of commits, so the lock is needed anyway. It also
keeps dependencies, cycles and totals right when changes race.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from awareness.accounts.callers import Caller
from awareness.core import sql
from awareness.core.cleaning import dump_json
from awareness.core.redis import RedisDown, redis_client
from memories import locks
from memories.handle import no_such_memory
from memories.models import Memory
from squads.board.state import CHANNEL, State, read_states
from squads.models import BOARD_ORDER, Entry, Task

MOST_LAPSES = 3
RELEASED = {
    "holder_role": "",
    "holder_id": None,
    "claim_digest": "",
    "lease_expires_at": None,
    "verified_by": "",
}

_LAPSED = "The lease ran out before it was renewed."
_GIVEN_UP = f"Its lease ran out {MOST_LAPSES} times. Find out why, then reopen it."

_WRITE = """
INSERT INTO squads_board (workspace_id, memory_id, last_entry, last_ready, totals)
VALUES (%s, %s, %s, %s, %s)
ON CONFLICT (memory_id, workspace_id) DO UPDATE
SET last_entry = excluded.last_entry, last_ready = excluded.last_ready, totals = excluded.totals
"""


def read_state(memory: Memory) -> State:
    if state := read_states([memory.id]).get(memory.id):
        return state
    raise no_such_memory()


def all_tasks(memory: Memory) -> QuerySet[Task]:
    return memory.rows(Task).order_by(*BOARD_ORDER)


def all_entries(memory: Memory) -> QuerySet[Entry]:
    return memory.rows(Entry).order_by("number")


class Ledger:
    def __init__(self, memory: Memory, caller: Caller | None) -> None:
        self.memory, self.caller, self.tasks = memory, caller, all_tasks(memory)
        self._entries: list[Entry] = []
        memory.lock_to_append()
        locks.lock_board(memory.id)
        self.state = read_state(memory)

    def update(self, task: Task, changes: dict[str, Any], *guards: Q) -> bool:
        """One conditional UPDATE on the task's own columns. False if a guard stopped it."""
        changes = {**changes, "updated_at": self.state.now}
        if not self.tasks.filter(*guards, id=task.id).update(**changes):
            return False
        self.state.totals[task.status] -= 1
        vars(task).update(changes)
        self.state.totals[task.status] += 1
        return True

    def log(self, task: Task, action: str, **fields: Any) -> None:
        fields.setdefault("actor_id", self.caller.actor_id if self.caller else None)
        entry = Entry(
            workspace_id=self.memory.workspace_id,
            memory_id=self.memory.id,
            task_id=task.id,
            action=action,
            status=task.status,
            claim=task.claims,
            created_at=self.state.now,
            **fields,
        )
        self.append(task, entry)

    def append(self, task: Task, entry: Entry) -> None:
        entry.number = self.state.last_entry = self.state.last_entry + 1
        if task.ready:
            self.state.last_ready = entry.number
        self._entries.append(entry)

    def end_lapsed_leases(self) -> None:
        for task in self.tasks.filter(lease_expires_at__lte=self.state.now):
            holder = {"agent_role": task.holder_role, "actor_id": task.holder_id}
            given_up = task.lapses + 1 >= MOST_LAPSES
            status = Task.Status.BLOCKED if given_up else Task.Status.OPEN
            reason = _GIVEN_UP if given_up else _LAPSED
            changes = {"status": status, "reason": reason, "lapses": task.lapses + 1}
            self.update(task, RELEASED | changes)
            self.log(task, Entry.Action.LAPSED, details={"reason": reason}, **holder)

    def save(self) -> None:
        if self._entries:
            memory, state = self.memory, self.state
            Entry.across_tenants.bulk_create(self._entries, batch_size=500)
            position = [state.last_entry, state.last_ready, dump_json(state.totals)]
            sql.run(_WRITE, [memory.workspace_id, memory.id, *position])
            transaction.on_commit(self._announce)

    def _announce(self) -> None:
        # Only a nudge. Whoever waits also asks Postgres every second.
        with contextlib.suppress(RedisDown), redis_client() as redis:
            redis.publish(CHANNEL, self.memory.id.bytes)


@contextlib.contextmanager
def open_ledger(memory: Memory, caller: Caller | None = None) -> Iterator[Ledger]:
    """Within it, every lease is live. Record events before this, since their locks come first."""
    with transaction.atomic():
        ledger = Ledger(memory, caller)
        if ledger.state.has_lapsed_lease:
            ledger.end_lapsed_leases()
        yield ledger
        ledger.save()
