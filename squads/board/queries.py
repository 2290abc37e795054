"""Read a board. A read first ends the leases that have run out, so none waits for a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now

from awareness.core.errors import NotFound
from awareness.core.ids import parse_id
from memories.models import Memory
from squads.board.ledger import all_entries, all_tasks, open_ledger, read_state
from squads.board.state import State
from squads.models import Entry, Task


@dataclass(frozen=True)
class Page:
    tasks: list[Task]
    total: int
    # Read before the tasks, so whoever follows the log from here misses nothing.
    state: State


def settle(memory: Memory) -> State:
    state = read_state(memory)
    if not state.has_lapsed_lease:
        return state
    with open_ledger(memory) as ledger:
        return ledger.state


def list_tasks(
    memory: Memory, *, statuses: Sequence[str] = (), priority: int | None = None, user_id: str = ""
) -> QuerySet[Task]:
    conditions = {"status__in": statuses, "priority": priority, "user_id": user_id}
    return all_tasks(memory).filter(**{name: value for name, value in conditions.items() if value})


def unfinished(memory: Memory, user_id: str = "") -> QuerySet[Task]:
    return list_tasks(memory, user_id=user_id).filter(finished_at=None)


def held_in(workspace_id: UUID) -> QuerySet[Task]:
    tasks = Task.objects.of(workspace_id).filter(memory__in=Memory.objects.of(workspace_id))
    return tasks.filter(lease_expires_at__gt=Now())


def read_page(
    memory: Memory,
    *,
    limit: int,
    offset: int = 0,
    statuses: Sequence[str] = (),
    priority: int | None = None,
    user_id: str = "",
    in_title: str = "",
) -> Page:
    state = settle(memory)
    tasks = list_tasks(memory, statuses=statuses, priority=priority, user_id=user_id)
    if statuses and not set(statuses) & set(Task.FINISHED):
        # It changes nothing, but tells the index where to stop.
        tasks = tasks.filter(finished_at=None)
    if in_title:
        tasks = tasks.filter(title__icontains=in_title)
    if priority or user_id or in_title:
        total = tasks.count()
    else:
        total = sum(state.totals[status] for status in set(statuses or Task.Status.values))
    return Page(list(tasks[offset : offset + limit]), total, state)


def find_task(memory: Memory, task_id: object) -> Task:
    """As it is stored, with a lease that may have run out."""
    try:
        return all_tasks(memory).get(id=parse_id(task_id))
    except Task.DoesNotExist:
        raise no_such_task() from None


def no_such_task() -> NotFound:
    return NotFound("No such task in this memory. List the tasks to see their ids.")


def get_task(memory: Memory, task_id: object) -> Task:
    settle(memory)
    return find_task(memory, task_id)


def history(memory: Memory, task: Task) -> QuerySet[Entry]:
    return all_entries(memory).filter(task_id=task.id)


def entries_after(memory: Memory, number: int, limit: int) -> list[tuple[Entry, Task | None]]:
    """Each with its task as that stands now, unless it was deleted."""
    entries = list(all_entries(memory).filter(number__gt=number)[:limit])
    tasks = all_tasks(memory).in_bulk({entry.task_id for entry in entries})
    return [(entry, tasks.get(entry.task_id)) for entry in entries]
