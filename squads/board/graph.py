"""Bounded parts of the graph of dependencies."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from memories.models import Memory
from squads.board.rows import all_tasks
from squads.models import Task
from squads.models.board import HAS_DEPENDENCIES

MOST_TASKS = 60
_MOST_STEPS = 6
_COLUMNS = ("title", "status", "stage", "awaits_merge", "depends_on", "blocked_by")


@dataclass(frozen=True)
class Graph:
    tasks: dict[UUID, Task]
    # It ends before the chains do.
    is_partial: bool = False

    def needs(self, task: Task) -> list[Task]:
        return [self.tasks[each] for each in task.depends_on if each in self.tasks]


def dependent_tasks(memory: Memory) -> QuerySet[Task]:
    """Those that depend on any other, the unfinished first."""
    return all_tasks(memory).filter(HAS_DEPENDENCIES).only(*_COLUMNS)


def needed_by(memory: Memory, task: Task) -> QuerySet[Task]:
    return all_tasks(memory).filter(id__in=task.depends_on).only(*_COLUMNS)


def depending_on(memory: Memory, ids: Iterable[UUID]) -> QuerySet[Task]:
    # In the board's order, Postgres might walk the whole board and not ask the index.
    found = memory.rows(Task).filter(depends_on__overlap=[*ids])
    return found.only(*_COLUMNS).order_by("created_at", "id")


def with_their_needs(memory: Memory, tasks: Iterable[Task]) -> Graph:
    found = {task.id: task for task in tasks}
    _add_needs(memory, found, [*found.values()])
    return Graph(found)


def around(memory: Memory, task: Task) -> Graph:
    """What it waits for and what waits for it, the nearest first."""
    found, before, after = {task.id: task}, [task], [task]
    is_cut = False
    for _ in range(_MOST_STEPS):
        # One task may wait for hundreds, and those that wait for it must still be seen.
        before = _add_needs(memory, found, before, MOST_TASKS // 2)
        room = MOST_TASKS - len(found)
        later = depending_on(memory, (each.id for each in after)).exclude(id__in=[*found])
        after = [*later[: room + 1]] if after else []
        is_cut, after = is_cut or len(after) > room, after[:room]
        found |= {each.id: each for each in after}
    return Graph(found, is_partial=is_cut or bool(before or after))


def _add_needs(
    memory: Memory, found: dict[UUID, Task], tasks: list[Task], most: int = MOST_TASKS
) -> list[Task]:
    """Where there is not room for all, those that are not done."""
    ids = [x for task in tasks for x in task.blocked_by] + [x for y in tasks for x in y.depends_on]
    new = [each for each in dict.fromkeys(ids) if each not in found]
    wanted = new[: min(most, MOST_TASKS - len(found))]
    added = [*memory.rows(Task).filter(id__in=wanted).only(*_COLUMNS).order_by("id")]
    found |= {each.id: each for each in added}
    return added
