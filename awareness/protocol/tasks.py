"""Tasks, which the protocol calls action items."""

from typing import Any, NotRequired, TypedDict

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.text import clip
from awareness.protocol.cards import LEVEL_ALIASES, LEVELS
from awareness.protocol.events import timestamp
from awareness.protocol.fields import Choice, Input, Label, Text
from memories.models import Memory
from squads import board
from squads.models import Task

STATUS_ALIASES = {"pending": "open", "in_progress": "doing", "completed": "done"}
DETAIL_CHARS = 20_000


class TaskInput(Input):
    aliases = {"detail": ("description",)}

    title = Text(required=True, max_length=limits.TITLE_CHARS)
    detail = Text(max_length=DETAIL_CHARS)
    context = Text(max_length=DETAIL_CHARS)  # type: ignore[assignment]
    estimated_effort = Text()
    priority = Label(LEVELS, otherwise="medium", aliases=LEVEL_ALIASES)
    status = Label(Task.Status.values, otherwise="open", aliases=STATUS_ALIASES)


class MoveInput(Input):
    status = Choice(Task.Status.values, required=False, aliases=STATUS_ALIASES)
    expect_status = Choice(
        Task.Status.values,
        required=False,
        aliases=STATUS_ALIASES,
        help_text="Change it only if it has this status.",
    )
    agent_role = Text()
    result = Text(max_length=DETAIL_CHARS)


class TaskReply(TypedDict):
    id: str
    memory_id: str
    title: str
    detail: str
    priority: str
    status: str
    agent_role: str
    created_at: str
    updated_at: str
    context: NotRequired[str]
    estimated_effort: NotRequired[str]
    user_id: NotRequired[str]
    result: NotRequired[str]
    claimed: NotRequired[bool]


class ConflictReply(TypedDict):
    status: str
    claimed: bool
    task_id: str
    current_status: str
    current_agent_role: str


def parse_task(item: Any) -> dict[str, Any]:
    given = TaskInput.parse(item)
    return given | {"priority": Task.Priority[given.get("priority", "medium").upper()]}


def describe_task(task: Task, chars: int = 2 * DETAIL_CHARS) -> TaskReply:
    reply = TaskReply(
        id=str(task.id),
        memory_id=str(task.memory_id),
        title=task.title,
        detail=clip(task.detail, chars),
        priority=task.get_priority_display(),
        status=task.status,
        agent_role=task.holder_role or task.agent_role,
        created_at=timestamp(task.created_at),
        updated_at=timestamp(task.updated_at),
    )
    optional = ("context", "estimated_effort", "user_id", "result")
    further: Any = {name: clip(text, chars) for name in optional if (text := getattr(task, name))}
    reply.update(further)
    return reply


def move_task(
    caller: Caller, memory: Memory, task_id: object, body: Any
) -> TaskReply | ConflictReply:
    """A lost race is an answer, not an error: the plugins throw on anything but a 2xx."""
    given = MoveInput.parse(body)
    if "status" not in given:
        return describe_task(board.get_task(memory, task_id))
    expected = given.pop("expect_status", "")
    task, moved = board.move(caller, memory, task_id, expected=expected, **given)
    if not moved:
        return ConflictReply(
            status="conflict",
            claimed=False,
            task_id=str(task.id),
            current_status=task.status,
            current_agent_role=task.holder_role,
        )
    reply = describe_task(task)
    if given["status"] == Task.Status.CLAIMED:
        reply["claimed"] = True
    return reply
