"""Reach a board's rows as they are stored, with leases that may have run out."""

from uuid import UUID

from django.db.models import QuerySet

from awareness.core import sql
from awareness.core.errors import NotFound
from awareness.core.ids import parse_id
from awareness.core.tenancy import ACROSS_TENANTS
from memories.handle import IN_MEMORY, no_such_memory
from memories.models import Memory
from squads.board.state import BoardState
from squads.models import BOARD_ORDER, Entry, Task

TASK_COLUMNS = sql.columns(Task)


def tasks_where(condition: str) -> str:
    """A statement for `memory.load`, where the ORM would cost more than the query."""
    return f"SELECT {TASK_COLUMNS} FROM squads_task WHERE {IN_MEMORY} AND {condition}"


_ONE_TASK = tasks_where("id = %(id)s")
_STATE = """
SELECT m.id, statement_timestamp(), coalesce(b.last_entry, 0), coalesce(b.last_ready, 0), b.totals,
       EXISTS (SELECT FROM squads_task t
               WHERE t.workspace_id = m.workspace_id AND t.memory_id = m.id
                 AND t.lease_expires_at <= statement_timestamp())
FROM memories_memory m
LEFT JOIN squads_board b ON b.workspace_id = m.workspace_id AND b.memory_id = m.id
"""
_ONE_STATE = f"{_STATE} WHERE m.workspace_id = %(workspace)s AND m.id = %(memory)s"
_MANY_STATES = f"{ACROSS_TENANTS} {_STATE} WHERE m.id = ANY(%(memories)s::uuid[])"


def all_tasks(memory: Memory) -> QuerySet[Task]:
    return memory.rows(Task).order_by(*BOARD_ORDER)


def all_entries(memory: Memory) -> QuerySet[Entry]:
    return memory.rows(Entry).order_by("number")


def find_task(memory: Memory, task_id: object) -> Task:
    if found := memory.load(Task, _ONE_TASK, id=parse_id(task_id)):
        return found[0]
    raise no_such_task()


def no_such_task() -> NotFound:
    return NotFound(
        "No such task in this memory. List the tasks to see their ids.",
        plainly="There is no such task. It may have been deleted.",
    )


def read_state(memory: Memory) -> BoardState:
    if found := memory.run(_ONE_STATE):
        return BoardState.from_row(found[0][1:])
    raise no_such_memory()


def read_states(memory_ids: list[UUID]) -> dict[UUID, BoardState]:
    """For the watcher, which serves every tenant. A deleted memory is left out."""
    rows = sql.execute(_MANY_STATES, {"memories": memory_ids})
    return {memory_id: BoardState.from_row(row) for memory_id, *row in rows}
