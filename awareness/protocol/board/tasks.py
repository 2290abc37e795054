"""Tasks, which the protocol calls action items, as clients send and read them."""

import re
from datetime import datetime
from typing import Any, NotRequired, TypedDict
from uuid import UUID

from rest_framework.exceptions import ValidationError

from awareness.core import limits
from awareness.core.text import clip, labelled_lines
from awareness.core.timestamps import timestamp
from awareness.protocol.fields import Flag, Input, Label, Strings, Text
from awareness.protocol.knowledge.cards import LEVEL_ALIASES, LEVELS
from squads.board import globs
from squads.board.posting import NewTask
from squads.board.transitions import ALIASES, Status
from squads.models import Entry, Task

DETAIL_CHARS = 20_000
# Redaction can lengthen a text.
_WHOLE = 100 * DETAIL_CHARS
_BLOCKERS_LISTED = 5
_LEAST_TITLE_CHARS = 80
_MOST_GLOBS = 100
# Whatever is longer has too many globs, or one that is too long.
_TOUCHES_CHARS = 2 * _MOST_GLOBS * limits.LABEL_CHARS
_LEVEL_OF = dict(Task.Priority.choices)
# A bare number is read like P0 to P4. A risk's level has none, since its scale may run either way.
PRIORITY_ALIASES = LEVEL_ALIASES | {str(n): LEVEL_ALIASES[f"p{n}"] for n in range(5)}


class Dependencies(Strings):
    longest = limits.TITLE_CHARS

    def __init__(self, **options: Any) -> None:
        super().__init__(limits.DEPENDENCIES, **options)


class Touches(Strings):
    def __init__(self) -> None:
        super().__init__(_MOST_GLOBS, help_text="Globs of the paths that it will change.")

    def to_internal_value(self, data: Any) -> list[str]:
        if isinstance(data, str) and not re.match(r'\s*\[\s*["\]]', data):
            # A comma within braces belongs to its glob.
            data = re.findall(r"(?:\{[^}]*\}|[^,\n])+", data[:_TOUCHES_CHARS])
        try:
            return globs.cleaned(super().to_internal_value(data))
        except ValueError as error:
            raise ValidationError(str(error)) from None


class TermsInput(Input):
    """On which a task is handed out and counts as done."""

    review = Flag(required=False, help_text="It is done only once somebody else approves it.")
    for_role = Text(help_text="The only role that may take it.")
    touches = Touches()


class TaskInput(TermsInput):
    aliases = {
        "for_role": ("for",),
        "detail": ("description",),
        "ref": ("key", "id"),
        "depends_on": ("dependencies", "blocked_by", "after"),
    }

    title = Text(required=True, max_length=limits.TITLE_CHARS)
    detail = Text(max_length=DETAIL_CHARS, help_text="What to do, and how to tell that it is done.")
    context = Text(max_length=DETAIL_CHARS)
    estimated_effort = Text()
    visibility = Text(help_text="Stored and returned. It hides nothing.")
    priority = Label(LEVELS, otherwise="medium", aliases=PRIORITY_ALIASES)
    status = Label(Status.values, otherwise=Status.OPEN.value, aliases=ALIASES)
    ref = Text(help_text="A name by which other tasks of this call can depend on it.")
    depends_on = Dependencies(help_text="Refs, ids or exact titles of tasks to be done first.")
    force = Flag(required=False, help_text="Post it as done, though what it depends on is not.")


class TaskReply(TypedDict):
    """What is empty is left out, and a crowded list gives only the required fields."""

    id: str
    title: str
    priority: str
    status: str
    # The holder or, with none, the creator.
    agent_role: str
    created_at: str
    # Finer than the status.
    stage: NotRequired[str]
    review: NotRequired[bool]
    for_role: NotRequired[str]
    touches: NotRequired[list[str]]
    awaits_merge: NotRequired[bool]
    branch: NotRequired[str]
    commit: NotRequired[str]
    memory_id: NotRequired[str]
    updated_at: NotRequired[str]
    version: NotRequired[int]
    detail: NotRequired[str]
    context: NotRequired[str]
    estimated_effort: NotRequired[str]
    visibility: NotRequired[str]
    user_id: NotRequired[str]
    # The id of the key that created it.
    created_by: NotRequired[str]
    depends_on: NotRequired[list[str]]
    blocked_by: NotRequired[list[str]]
    holder_role: NotRequired[str]
    claims: NotRequired[int]
    lapses: NotRequired[int]
    timeout_seconds: NotRequired[int]
    lease_expires_at: NotRequired[str]
    handoff: NotRequired[dict[str, Any]]
    result: NotRequired[str]
    reason: NotRequired[str]
    verified_by: NotRequired[str]
    truncated: NotRequired[bool]


class EntryReply(TypedDict):
    number: int
    task_id: str
    action: str
    status: str
    claim: int
    at: str
    stage: NotRequired[str]
    comment: NotRequired[str]
    # The comment answered the task's question, and so opened it.
    answers: NotRequired[bool]
    agent_role: NotRequired[str]
    actor_id: NotRequired[str]
    result: NotRequired[str]
    reason: NotRequired[str]
    handoff: NotRequired[dict[str, Any]]
    verified_by: NotRequired[str]
    forced: NotRequired[bool]
    fields: NotRequired[list[str]]
    version: NotRequired[int]
    blockers: NotRequired[int]
    # The event as which its result or handoff can be recalled.
    note_id: NotRequired[str]


class CommentReply(TypedDict):
    at: str
    agent_role: str
    text: str
    # In a briefing: what it answered.
    question: NotRequired[str]


def priority_of(level: str) -> int:
    return Task.Priority[level.upper()].value


def parse_task(item: object, *, within: str = "") -> NewTask:
    given = TaskInput.parse(item, within=within)
    return NewTask(
        given.title,
        given.detail,
        given.context,
        given.estimated_effort,
        given.visibility,
        priority=priority_of(given.priority or "medium"),
        status=given.status or Status.OPEN,
        ref=given.ref,
        depends_on=given.depends_on,
        review=given.review,
        for_role=given.for_role,
        touches=given.touches,
        force=given.force,
    )


def describe_task(task: Task, chars: int = _WHOLE, *, compact: bool = False) -> TaskReply:
    """Each long text is cut to `chars`, and with 0 left out."""
    texts = {name: getattr(task, name) for name in ("detail", "context", "result", "reason")}
    handoff = labelled_lines(task.handoff)
    blockers = task.blocked_by if chars == _WHOLE else task.blocked_by[:_BLOCKERS_LISTED]
    optional: dict[str, Any] = {
        "stage": task.current_stage,
        "review": task.review,
        "for_role": task.for_role,
        "blocked_by": [*map(str, blockers)],
        "lease_expires_at": task.lease_expires_at,
        "verified_by": task.verified_by,
    }
    if chars:
        optional |= {name: clip(text, chars) for name, text in texts.items()}
        optional["handoff"] = (
            task.handoff if len(handoff) <= chars else {"notes": clip(handoff, chars)}
        )
        optional["truncated"] = max(map(len, [handoff, *texts.values()])) > chars
    reply: Any = {
        "id": str(task.id),
        "title": clip(task.title, max(chars, _LEAST_TITLE_CHARS)),
        "priority": _LEVEL_OF[task.priority],
        "status": task.status,
        "agent_role": task.holder_role or task.agent_role,
        "created_at": timestamp(task.created_at),
    }
    if not compact:
        reply["detail"] = ""
        names = ("memory_id", "updated_at", "version", "estimated_effort", "visibility", "user_id")
        optional |= {
            x: getattr(task, x)
            for x in (*names, "holder_role", "claims", "lapses", "timeout_seconds")
        }
        optional |= {x: getattr(task, x) for x in ("touches", "awaits_merge", "branch", "commit")}
        optional |= {"created_by": task.key_id, "depends_on": [*map(str, task.depends_on)]}
    return reply | unless_empty(optional)  # type: ignore[no-any-return]


def describe_entry(entry: Entry) -> EntryReply:
    reply: Any = {
        "number": entry.number,
        "task_id": str(entry.task_id),
        "action": entry.action,
        "status": entry.status,
        "claim": entry.claim,
        "at": timestamp(entry.created_at),
    }
    labels = {name: getattr(entry, name) for name in ("stage", "agent_role", "actor_id", "note_id")}
    return reply | unless_empty(labels) | entry.details  # type: ignore[no-any-return]


def describe_comment(entry: Entry) -> CommentReply:
    at, text = timestamp(entry.created_at), entry.details["comment"]
    return CommentReply(at=at, agent_role=entry.agent_role, text=text)


def unless_empty(values: dict[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, datetime):
            return timestamp(value)
        return str(value) if isinstance(value, UUID) else value

    return {name: plain(value) for name, value in values.items() if value}
