"""Create tasks, list them, and change their status."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import NotFound
from awareness.core.ids import parse_id
from awareness.core.redaction import Redactor
from memories.knowledge.origin import Origin, Writer
from memories.models import Memory
from squads.models import Task


def all_tasks(memory: Memory) -> QuerySet[Task]:
    """Unfinished first, then by priority and age."""
    tasks = Task.objects.of(memory.workspace_id).filter(memory=memory)
    return tasks.order_by("finished", "priority", "id")


def list_tasks(
    memory: Memory, *, statuses: Sequence[str] = (), priority: int | None = None, user_id: str = ""
) -> QuerySet[Task]:
    conditions = {"status__in": statuses, "priority": priority, "user_id": user_id}
    return all_tasks(memory).filter(**{name: value for name, value in conditions.items() if value})


def get_task(memory: Memory, task_id: object) -> Task:
    if task := all_tasks(memory).filter(id=parse_id(task_id)).first():
        return task
    raise NotFound("No such task in this memory. List the tasks to see their ids.")


def add_task(writer: Writer, fields: dict[str, Any], origin: Origin) -> tuple[Task, bool]:
    """True if it is new. Only an unfinished task with the very same words is a repeat."""
    task = Task(**writer.stamp(origin), **writer.redactor.json(fields))
    same = {"title": task.title, "detail": task.detail, "user_id": task.user_id}
    if twin := all_tasks(writer.memory).filter(finished=False, **same).first():
        return twin, False
    task.save(force_insert=True)
    return task, True


def move(
    caller: Caller,
    memory: Memory,
    task_id: object,
    status: str,
    *,
    expected: str = "",
    agent_role: str = "",
    result: str = "",
    result_event_id: UUID | None = None,
) -> tuple[Task, bool]:
    """One conditional update. False if the task did not have the expected status."""
    caller.require(Right.WRITE)
    redactor = Redactor(secrets=memory.redact_secrets)
    changes: dict[str, Any] = {"status": status, "updated_at": timezone.now()}
    # One client drops the expectation, and two of its workers must not both win.
    expected = Task.Status.OPEN if status == Task.Status.CLAIMED else expected
    if status == Task.Status.OPEN:
        changes["holder_role"] = ""
    elif expected == Task.Status.OPEN:
        changes["holder_role"] = redactor.text(agent_role)
    if result:
        changes |= {"result": redactor.text(result), "result_event_id": result_event_id}
    task = list_tasks(memory, statuses=[expected] if expected else ()).filter(id=parse_id(task_id))
    moved = bool(task.update(**changes))
    return get_task(memory, task_id), moved
