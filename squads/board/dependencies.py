"""A task waits until all that it depends on is done. Call these within an open ledger."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from awareness.core import sql
from awareness.core.errors import Conflict, Invalid
from awareness.core.ids import parse_id
from squads.board.ledger import Ledger
from squads.models import Entry, Task

_REACHES = """
WITH RECURSIVE needed(id) AS (
    SELECT unnest(%s::uuid[])
    UNION
    SELECT unnest(t.depends_on) FROM needed JOIN squads_task t USING (id)
)
SELECT EXISTS (SELECT FROM needed WHERE id = %s)
"""


def cycle() -> Conflict:
    return Conflict("depends_on: this would close a cycle, in which no task could ever start.")


def unknown(index: int) -> Invalid:
    return Invalid(
        f"depends_on[{index}]: names no one task. Give a task's id, or the ref of a task that "
        "is created in the same call."
    )


def columns_for(ledger: Ledger, task: Task, named: Sequence[object]) -> dict[str, Any]:
    """What to store so that an existing task depends on the tasks with these ids."""
    ids = [parse_id(each) for each in named]
    statuses = dict(ledger.tasks.filter(id__in=ids).values_list("id", "status"))
    for index, each in enumerate(ids):
        if each not in statuses:
            raise unknown(index)
    if sql.run(_REACHES, [ids, task.id])[0][0]:
        raise cycle()
    return columns({each: statuses[each] for each in ids})


def columns(statuses: dict[UUID, str]) -> dict[str, Any]:
    blockers = [each for each, status in statuses.items() if status != Task.Status.DONE]
    return {"depends_on": [*statuses], "blocked_by": blockers}


def tell_dependents(ledger: Ledger, task: Task) -> None:
    """After the task has become done, or has ceased to be."""
    for waiting in ledger.tasks.filter(depends_on__contains=[task.id]):
        blockers = [each for each in waiting.blocked_by if each != task.id]
        if task.status != Task.Status.DONE:
            blockers.append(task.id)
        ledger.update(waiting, {"blocked_by": blockers})
        ledger.log(waiting, Entry.Action.BLOCKERS_CHANGED, details={"blockers": len(blockers)})


def release_dependents(ledger: Ledger, deleted: set[UUID]) -> None:
    for waiting in ledger.tasks.filter(depends_on__overlap=[*deleted]):
        remaining = {
            name: [each for each in getattr(waiting, name) if each not in deleted]
            for name in ("depends_on", "blocked_by")
        }
        ledger.update(waiting, remaining)
        details = {"blockers": len(waiting.blocked_by)}
        ledger.log(waiting, Entry.Action.BLOCKERS_CHANGED, details=details)
