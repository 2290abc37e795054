"""A task waits until all that it depends on is done."""

from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import Any
from uuid import UUID

from awareness.core.errors import Conflict, Invalid
from awareness.core.ids import parse_id
from memories.handle import IN_MEMORY
from memories.models import Memory
from squads.board.ledger import Ledger
from squads.board.rows import tasks_where
from squads.board.transitions import RULES, Action
from squads.models import Task

_REACHES = f"""
WITH RECURSIVE needed(id) AS (
    SELECT unnest(%(needs)s::uuid[])
    UNION
    SELECT unnest(depends_on) FROM needed JOIN squads_task USING (id) WHERE {IN_MEMORY}
)
SELECT EXISTS (SELECT FROM needed WHERE id = %(task)s)
"""
_DEPENDENTS = tasks_where("depends_on && %(ids)s::uuid[] ORDER BY priority, id")
_RESULTS = f"""
SELECT id, title, status, result, review FROM squads_task
WHERE {IN_MEMORY} AND id = ANY(%(ids)s::uuid[])
ORDER BY result = '', finished_at DESC, priority, id LIMIT %(limit)s
"""
_WITH_COMMITS = f"""
WITH RECURSIVE needed(id) AS (
    SELECT unnest(%(needs)s::uuid[])
    UNION
    SELECT unnest(depends_on) FROM needed JOIN squads_task USING (id)
    WHERE {IN_MEMORY} AND commit = ''
)
SELECT id, title, branch, commit FROM needed JOIN squads_task USING (id)
WHERE {IN_MEMORY} AND commit <> '' ORDER BY finished_at, id
"""


def cycle() -> Conflict:
    return Conflict(
        "depends_on: this would close a cycle, in which no task could ever start.",
        plainly="One of these tasks waits for this one, so neither could ever start.",
    )


def unknown(index: int) -> Invalid:
    return Invalid(
        f"depends_on[{index}]: names no one task. Give a task's id, or the ref of a task that "
        "is created in the same call.",
        plainly="One of the tasks that it depends on has been deleted. Untick that one.",
    )


def columns_for(ledger: Ledger, task: Task, named: Sequence[object]) -> dict[str, Any]:
    """What to store so that an existing task depends on the tasks with these ids."""
    ids = [parse_id(each) for each in named]
    statuses = dict(ledger.tasks.filter(id__in=ids).values_list("id", "status"))
    for index, each in enumerate(ids):
        if each not in statuses:
            raise unknown(index)
    if ledger.memory.run(_REACHES, needs=ids, task=task.id)[0][0]:
        raise cycle()
    return columns({each: statuses[each] for each in ids})


def columns(statuses: dict[UUID, str]) -> dict[str, Any]:
    blockers = [each for each, status in statuses.items() if not RULES[status].frees_dependents]
    return {"depends_on": [*statuses], "blocked_by": blockers}


def results_for(memory: Memory, task: Task, limit: int) -> list[Task]:
    """What it depends on. Where there are too many, those that have something to say come first."""
    return memory.load(Task, _RESULTS, ids=task.depends_on, limit=limit) if task.depends_on else []


def with_commits(memory: Memory, task: Task) -> list[Task]:
    """The work that it builds on. A dependency with no commit stands for its own dependencies."""
    return memory.load(Task, _WITH_COMMITS, needs=task.depends_on) if task.depends_on else []


def places_in_order(memory: Memory, ids: Sequence[UUID]) -> dict[UUID, int]:
    """Each task has a later place than those that it waits for."""
    waits = dict(memory.rows(Task).filter(id__in=ids).values_list("id", "blocked_by"))
    return {each: place for place, each in enumerate(TopologicalSorter(waits).static_order())}


def tell_dependents(ledger: Ledger, task: Task) -> None:
    """After the task has become done, or has ceased to be."""
    for waiting in ledger.memory.load(Task, _DEPENDENTS, ids=[task.id]):
        blockers = [each for each in waiting.blocked_by if each != task.id]
        if not RULES[task.status].frees_dependents:
            blockers.append(task.id)
        ledger.update(waiting, {"blocked_by": blockers})
        ledger.log(waiting, Action.BLOCKERS_CHANGED, details={"blockers": len(blockers)})


def release_dependents(ledger: Ledger, deleted: set[UUID]) -> None:
    for waiting in ledger.memory.load(Task, _DEPENDENTS, ids=[*deleted]):
        remaining = {
            name: [each for each in getattr(waiting, name) if each not in deleted]
            for name in ("depends_on", "blocked_by")
        }
        ledger.update(waiting, remaining)
        details = {"blockers": len(waiting.blocked_by)}
        ledger.log(waiting, Action.BLOCKERS_CHANGED, details=details)
