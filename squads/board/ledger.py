"""Every change to a board is made under its lock, and logged in the same transaction.

The lock is the board's row. The log's numbers must be taken in the order of commits, so it is
needed anyway, and it also keeps dependencies, cycles and totals right when changes race. Whoever
needs the memory's lock too takes that one first.
"""

import contextlib
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from psycopg.types.json import Jsonb

from awareness.accounts.callers import Caller
from awareness.core import lock_waits
from awareness.core.cleaning import dump_json, dump_json_line
from awareness.core.redis import RedisDown, redis_client
from memories.handle import IN_MEMORY
from memories.models import Memory
from memories.webhooks import outbox
from squads.board import rows
from squads.board.messages import messages_of
from squads.board.state import CHANNEL, BoardState
from squads.board.transitions import UNDER_WAY, Action, Status
from squads.models import Board, Entry, Task

MOST_LAPSES = 3
RELEASED = {
    "stage": "",
    "holder_role": "",
    "holder_id": None,
    "claim_digest": "",
    "lease_expires_at": None,
    "verified_by": "",
}
BLOCKED_AND_RELEASED = {**RELEASED, "status": Status.BLOCKED}

_LAPSED = "The lease ran out before it was renewed."
_GIVEN_UP = f"Its lease ran out {MOST_LAPSES} times. Find out why, then reopen it."

# A condition of every statement that locks a board. A deletion takes the memory's row and then
# the board's, so a move, whose entry refers to the memory, must not take them the other way round.
# It also limits the wait for the board, and so needs `lock_timeout`.
MEMORY_STAYS = f"""EXISTS (
    SELECT FROM memories_memory WHERE workspace_id = %(workspace)s AND id = %(memory)s
        AND {lock_waits.LIMIT} IS NOT NULL
    FOR KEY SHARE
)"""
# The clock is read once the wait for the lock is over.
_LOCK = f"""
WITH locked AS (
    SELECT last_entry, last_ready, totals FROM squads_board WHERE {IN_MEMORY} AND {MEMORY_STAYS}
    FOR UPDATE
), board AS (
    SELECT clock_timestamp() AS now, * FROM locked
)
SELECT *, EXISTS (SELECT FROM squads_task WHERE {IN_MEMORY} AND lease_expires_at <= board.now)
FROM board
"""
_LAPSED_TASKS = rows.tasks_where("lease_expires_at <= %(now)s ORDER BY priority, id")

_ENTRY_TYPES = {
    "number": "bigint",
    "task_id": "uuid",
    "action": "text",
    "status": "text",
    "stage": "text",
    "claim": "int",
    "agent_role": "text",
    "actor_id": "uuid",
    "details": "jsonb",
    "note_id": "uuid",
    "source_event_id": "uuid",
    "session_id": "text",
    "user_id": "text",
    "created_at": "timestamptz",
}
_SAVE = f"""
WITH logged AS (
    INSERT INTO squads_entry (workspace_id, memory_id, {", ".join(_ENTRY_TYPES)})
    SELECT %(workspace)s, %(memory)s, * FROM jsonb_to_recordset(%(entries)s::jsonb)
    AS entry({", ".join(map(" ".join, _ENTRY_TYPES.items()))})
), told AS ({outbox.QUEUE})
UPDATE squads_board
SET last_entry = %(last_entry)s, last_ready = %(last_ready)s, totals = %(totals)s::jsonb
WHERE {IN_MEMORY}
"""


def announce(memory: Memory) -> None:
    """Nudge whoever waits for this board, once the change is committed."""
    transaction.on_commit(partial(_publish, memory))


def _publish(memory: Memory) -> None:
    # Whoever waits also asks Postgres every second.
    with contextlib.suppress(RedisDown), redis_client() as redis:
        redis.publish(CHANNEL, memory.id.bytes)


class Ledger:
    """To add tasks, hold the memory's lock: a board has no row to lock until it has had one."""

    def __init__(self, memory: Memory, caller: Caller | None) -> None:
        self.memory, self.caller = memory, caller
        self._entries: list[Entry] = []
        self._messages: list[outbox.Message] = []
        # The status and stage that each task had before the updates that are not logged yet.
        self._was: dict[UUID, tuple[str, str]] = {}
        self._has_freed_paths = False
        found = memory.run(_LOCK, lock_timeout=lock_waits.timeout_for("board", memory.id))
        self._is_new = not found
        self.state = BoardState.from_row(found[0]) if found else BoardState(timezone.now())

    @cached_property
    def tasks(self) -> QuerySet[Task]:
        return rows.all_tasks(self.memory)

    def find_task(self, task_id: object) -> Task:
        if self._is_new:
            raise rows.no_such_task()
        task = rows.find_task(self.memory, task_id)
        # It was both granted and outlived while this ledger waited for the lock.
        if task.lease_expires_at and task.lease_expires_at <= self.state.now:
            self._end_lease(task)
        return task

    def update(self, task: Task, changes: dict[str, Any]) -> None:
        changes = {**changes, "updated_at": self.state.now}
        assignments = ", ".join(f"{name} = %({name})s" for name in changes)
        values = {name: Jsonb(x) if isinstance(x, dict) else x for name, x in changes.items()}
        statement = f"UPDATE squads_task SET {assignments} WHERE {IN_MEMORY} AND id = %(id)s"
        self.memory.run(statement, id=task.id, **values)
        if "touches" in changes or changes.get("status", task.status) not in UNDER_WAY:
            self.free_paths(task)
        self._was.setdefault(task.id, (task.status, task.stage))
        self.state.totals[task.status] -= 1
        vars(task).update(changes)
        self.state.totals[task.status] += 1

    def free_paths(self, task: Task) -> None:
        """Before the task lets go of them. Whoever waits may then be able to claim another."""
        self._has_freed_paths |= task.status in UNDER_WAY and bool(task.touches)

    def log(self, task: Task, action: Action, **fields: Any) -> None:
        self.append(task, entry := self.new_entry(task, action, **fields))
        was = self._was.pop(task.id, (task.status, task.stage))
        self._messages += messages_of(task, entry, was)

    def new_entry(self, task: Task, action: Action, **fields: Any) -> Entry:
        fields.setdefault("actor_id", self.caller.actor_id if self.caller else None)
        return Entry(
            task_id=task.id,
            action=action,
            status=task.status,
            stage=task.stage,
            claim=task.claims,
            created_at=self.state.now,
            **fields,
        )

    def append(self, task: Task, entry: Entry) -> None:
        """Unlike `log`, it tells no webhook. An export's history is no news."""
        entry.number = self.state.last_entry = self.state.last_entry + 1
        if task.ready:
            self.state.last_ready = entry.number
        self._entries.append(entry)

    def end_lapsed_leases(self) -> None:
        for task in self.memory.load(Task, _LAPSED_TASKS, now=self.state.now):
            self._end_lease(task)

    def save(self) -> None:
        if not self._entries:
            return
        memory, state = self.memory, self.state
        if self._is_new:
            memory.rows(Board).create(**memory.columns, last_entry=0, last_ready=0, totals={})
        entries = [{name: getattr(x, name) for name in _ENTRY_TYPES} for x in self._entries]
        memory.run(
            _SAVE,
            entries=dump_json_line(entries, convert=str),
            messages=outbox.as_parameter(self._messages),
            last_entry=state.last_entry,
            last_ready=state.last_entry if self._has_freed_paths else state.last_ready,
            totals=dump_json(state.totals),
        )
        announce(memory)

    def _end_lease(self, task: Task) -> None:
        holder = {"agent_role": task.holder_role, "actor_id": task.holder_id}
        given_up = task.lapses + 1 >= MOST_LAPSES
        status, reason = (Status.BLOCKED, _GIVEN_UP) if given_up else (Status.OPEN, _LAPSED)
        changes = {"status": status, "reason": reason, "lapses": task.lapses + 1}
        self.update(task, RELEASED | changes)
        self.log(task, Action.LAPSED, details={"reason": reason}, **holder)


@contextlib.contextmanager
def open_ledger(memory: Memory, caller: Caller | None = None) -> Iterator[Ledger]:
    """It ends the leases that have run out. Record events before it, as they lock the memory."""
    with transaction.atomic():
        ledger = Ledger(memory, caller)
        if ledger.state.has_lapsed_lease:
            ledger.end_lapsed_leases()
        yield ledger
        ledger.save()
