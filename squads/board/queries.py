"""Read a board. A read first ends the leases that have run out, so none waits for a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from memories.handle import IN_MEMORY
from memories.models import Memory
from squads.board.ledger import open_ledger
from squads.board.rows import all_entries, all_tasks, find_task, read_state
from squads.board.state import BoardState
from squads.board.transitions import FINISHED, Status
from squads.board.watching import Watch
from squads.models import Entry, Task
from squads.models.board import NEEDS_A_PERSON, ORDER_OF_NEED

ENTRIES_PER_PART = 200

_DONE_BY_DAY = f"""
SELECT (finished_at AT TIME ZONE 'UTC')::date, count(*) FROM squads_task
WHERE {IN_MEMORY} AND status = '{Status.DONE}'
  AND finished_at >= %(first)s::date::timestamp AT TIME ZONE 'UTC'
GROUP BY 1
"""


@dataclass(frozen=True)
class Selection:
    limit: int
    offset: int = 0
    statuses: Sequence[str] = ()
    priority: int | None = None
    user_id: str = ""


@dataclass(frozen=True)
class Page:
    tasks: list[Task]
    total: int
    # Read before the tasks, so whoever follows the log from here misses nothing.
    state: BoardState


@dataclass(frozen=True)
class LogPart:
    # Each with its task as that stands now, unless it was deleted.
    entries: list[tuple[Entry, Task | None]]
    # Where the reader now stands, and what to wait for before the next part.
    watch: Watch
    # The reader was ahead of the log, as after a restore from a backup.
    was_ahead: bool


def settle(memory: Memory) -> BoardState:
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


def column(memory: Memory, status: str, in_title: str = "") -> QuerySet[Task]:
    """Without the long texts that say what each asks for."""
    tasks = titled(list_tasks(memory, statuses=[status]), in_title)
    return tasks.defer("detail", "context")


def titled(tasks: QuerySet[Task], words: str) -> QuerySet[Task]:
    """Those whose title has each of the words."""
    return tasks.filter(*(Q(title__icontains=word) for word in words.split()))


def needing_a_person(memory: Memory) -> QuerySet[Task]:
    return memory.rows(Task).filter(NEEDS_A_PERSON).order_by(*ORDER_OF_NEED)


def held_in(workspace_id: UUID) -> QuerySet[Task]:
    memories = Memory.objects.of(workspace_id).values("id")
    return Task.objects.of(workspace_id).filter(memory_id__in=memories, lease_expires_at__gt=Now())


def done_by_day(memory: Memory, first: date) -> dict[date, int]:
    """Days are in UTC. A task that waits for its review or its merge is not done."""
    return dict(memory.run(_DONE_BY_DAY, first=first))


def read_page(memory: Memory, chosen: Selection) -> Page:
    state, statuses = settle(memory), chosen.statuses
    tasks = list_tasks(memory, statuses=statuses, priority=chosen.priority, user_id=chosen.user_id)
    if statuses and not set(statuses) & set(FINISHED):
        # It changes nothing, but tells the index where to stop.
        tasks = tasks.filter(finished_at=None)
    if chosen.priority or chosen.user_id:
        total = tasks.count()
    else:
        total = sum(state.totals[status] for status in set(statuses or Status))
    return Page(list(tasks[chosen.offset : chosen.offset + chosen.limit]), total, state)


def get_task(memory: Memory, task_id: object) -> Task:
    settle(memory)
    return find_task(memory, task_id)


def history(memory: Memory, task: Task) -> QuerySet[Entry]:
    return all_entries(memory).filter(task_id=task.id)


def read_log(memory: Memory, after: int | None) -> LogPart:
    """The entries that follow this number. With none, the reader starts from now."""
    newest = settle(memory).last_entry
    if after is None or after >= newest:
        return LogPart([], Watch(memory.id, newest), was_ahead=(after or 0) > newest)
    entries = list(all_entries(memory).filter(number__gt=after)[:ENTRIES_PER_PART])
    tasks = all_tasks(memory).in_bulk({entry.task_id for entry in entries})
    watch = Watch(memory.id, entries[-1].number if entries else after)
    return LogPart([(x, tasks.get(x.task_id)) for x in entries], watch, was_ahead=False)
