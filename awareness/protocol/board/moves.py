"""Changes to the board, as REST and MCP both make them."""

import contextlib
from collections import Counter
from typing import Any, NotRequired, TypedDict, cast
from uuid import UUID

from django.db import transaction
from drf_spectacular.utils import extend_schema_field

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.errors import Invalid, TooLarge
from awareness.protocol.board.briefing import BriefingBudget, BriefingReply, describe_briefing
from awareness.protocol.board.tasks import (
    DETAIL_CHARS,
    STATUS_ALIASES,
    Dependencies,
    TaskInput,
    TaskReply,
    describe_task,
    parse_task,
    priority_of,
)
from awareness.protocol.fields import (
    OBJECT_OR_STRING,
    Choice,
    Count,
    Events,
    Flag,
    Input,
    Json,
    Number,
    Strings,
    Text,
)
from awareness.protocol.knowledge.cards import LEVEL_ALIASES, LEVELS, OriginInput, parse_origin
from awareness.protocol.waiting import Hold
from awareness.workflows.briefing import brief_holder
from billing import quotas
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board import editing, moves, posting
from squads.board.moves import Lost, Move
from squads.board.watching import Watch
from squads.models import Task

LONGEST_LEASE = 24 * 3600
LONGEST_WAIT = 120


@extend_schema_field(OBJECT_OR_STRING)
class Handoff(Json):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        # Prose may start with a bracket too.
        with contextlib.suppress(Invalid):
            data = self.unwrap(data)
        handoff = (
            self.within_limit(data)
            if isinstance(data, dict)
            else {"notes": self.within_limit(data)}
        )
        # A model's empty form must not replace what the last holder wrote.
        return handoff if any(handoff.values()) else {}


def _lease() -> Count:
    return Count(0, LONGEST_LEASE, required=False, help_text="How long it lasts; 3600 by default.")


def _role() -> Text:
    return Text(default="", help_text="Your role, such as worker-1.")


def _status(help_text: str) -> Choice:
    return Choice(Task.Status.values, STATUS_ALIASES, required=False, help_text=help_text)


class MoveInput(Input):
    status = _status("The new status. Leave it out to keep the present one.")
    expect_status = _status("Change it only if it has this status.")
    agent_role = _role()
    session_id = Text(default="")
    claim_token = Text(default="", help_text="From your claim. Send it with every later move.")
    lease_seconds = _lease()
    handoff = Handoff(limits.HANDOFF_BYTES, help_text="goal, files, decisions, open_questions.")
    result = Text(max_length=DETAIL_CHARS, help_text="What was done, for whoever comes next.")
    reason = Text(max_length=DETAIL_CHARS, help_text="Why it is blocked, failed or reopened.")
    verified_by = Text(help_text="Your role, to attest another's work.")
    force = Flag(default=False, help_text="Overrule the holder.")
    token_budget = BriefingBudget()


class EditInput(Input):
    aliases = {"detail": ("description",)}

    title = Text(max_length=limits.TITLE_CHARS)
    detail = Text(max_length=DETAIL_CHARS)
    context = Text(max_length=DETAIL_CHARS)
    estimated_effort = Text()
    visibility = Text()
    priority = Choice(LEVELS, LEVEL_ALIASES, required=False)
    depends_on = Dependencies(help_text="The ids of all the tasks to be done first.")
    version = Number(help_text="The version that you read. An edit of the same field since is 409.")


class UpdateInput(MoveInput, EditInput):
    pass


class ClaimInput(Input):
    agent_role = _role()
    lease_seconds = _lease()
    wait_seconds = Count(0, LONGEST_WAIT, default=0, help_text="How long to wait for a task.")
    only_from = Strings(limits.TAGS, help_text="Only tasks written by the keys with these ids.")
    user_id = Text(default="", help_text="Only this end user's tasks.")
    token_budget = BriefingBudget()


class PostInput(TaskInput, OriginInput):
    aliases = {**TaskInput.aliases, "tasks": ("action_items",)}

    title = Text(max_length=limits.TITLE_CHARS)
    tasks = Events(help_text="Several at once: objects with title, detail, ref and depends_on.")


class UpdatedReply(TaskReply):
    claimed: NotRequired[bool]
    claim_token: NotRequired[str]
    briefing: NotRequired[BriefingReply]
    redactions: NotRequired[dict[str, int]]


class ConflictReply(TypedDict):
    status: str
    claimed: bool
    task_id: str
    current_status: str
    current_agent_role: str
    reason: str
    message: str
    blocked_by: NotRequired[list[dict[str, str]]]


class ClaimReply(TypedDict):
    claimed: bool
    task: TaskReply | None
    claim_token: str | None
    briefing: BriefingReply | None


class PostedReply(TaskReply):
    # False for a repeat of an unfinished task, whose id this is.
    created: bool
    notice: NotRequired[str]
    redactions: NotRequired[dict[str, int]]


class PostedListReply(TypedDict):
    action_items: list[PostedReply]
    notice: NotRequired[str]
    redactions: NotRequired[dict[str, int]]


def post_tasks(caller: Caller, memory: Memory, body: Any) -> PostedReply | PostedListReply:
    items = PostInput.parse_untyped(body).get("tasks")
    if items is None:
        wanted = [(parse_task(body), parse_origin(body))]
    elif len(items) > limits.INSIGHTS_PER_REQUEST:
        raise TooLarge(f"tasks: more than {limits.INSIGHTS_PER_REQUEST}. Send fewer at once.")
    else:
        beside = OriginInput.parse_untyped(body)
        items = [{"title": item} if isinstance(item, str) else item for item in items]
        wanted = [
            (parse_task(item, within=f"tasks[{index}]."), parse_origin(beside | item))
            for index, item in enumerate(items)
        ]
    posted, redactions = posting.post_all(caller, memory, wanted)
    reply: Any = {"redactions": redactions} if redactions else {}
    if notice := quotas.grace_notice(caller.workspace_id):
        reply["notice"] = notice
    if items is None:
        return cast(
            PostedReply, {**describe_task(posted[0].task), "created": posted[0].created} | reply
        )
    listed = [{**describe_task(x.task, 0, compact=True), "created": x.created} for x in posted]
    return cast(PostedListReply, {"action_items": listed} | reply)


def update_task(
    caller: Caller, memory: Memory, task_id: object, body: Any
) -> UpdatedReply | ConflictReply:
    """A lost race is an answer, not an error: the plugins throw on anything but a 2xx."""
    given, edits = MoveInput.parse_untyped(body), _edits(body)
    origin = Origin(given.pop("session_id"), agent_role=given.pop("agent_role"))
    tokens, version = given.pop("token_budget"), edits.pop("version", None)
    wanted = Move(expected=given.pop("expect_status", ""), token=given.pop("claim_token"), **given)
    if edits.get("depends_on") and wanted.status in Task.UNDER_WAY:
        raise Invalid("depends_on: change it first, and start the task in a call of its own.")
    try:
        with transaction.atomic():
            moved = moves.move(caller, memory, task_id, wanted, origin)
            task, redactions = moved.task, Counter(moved.redactions)
            if edits:
                role = origin.agent_role
                task, found = editing.edit(caller, memory, task.id, edits, version, role)
                redactions.update(found)
    except Lost as lost:
        return _describe_loss(lost)
    reply = cast(UpdatedReply, describe_task(task))
    if moved.token:
        briefing = describe_briefing(brief_holder(memory, task), tokens)
        reply.update({"claimed": True, "claim_token": moved.token, "briefing": briefing})
    if redactions:
        reply["redactions"] = dict(redactions)
    return reply


def claim_next(caller: Caller, memory: Memory, body: Any, hold: Hold) -> ClaimReply:
    given = ClaimInput.parse_untyped(body)
    tokens, seconds = given.pop("token_budget"), given.pop("wait_seconds")
    try:
        # A blank id, as from an unset variable, must not turn the filter off.
        named = given.get("only_from") or ([""] if body.get("only_from") else [])
        given["only_from"] = [UUID(each) for each in named]
    except ValueError:
        raise Invalid("only_from: must be ids of keys. GET /api/v1/apikeys lists them.") from None
    moved, position = moves.claim_next(caller, memory, **given)
    if moved is None:
        if seconds:
            hold.watch, hold.seconds = Watch(memory.id, position, for_ready=True), seconds
        return ClaimReply(claimed=False, task=None, claim_token=None, briefing=None)
    briefing = describe_briefing(brief_holder(memory, moved.task), tokens)
    task = describe_task(moved.task)
    return ClaimReply(claimed=True, task=task, claim_token=moved.token, briefing=briefing)


def _edits(body: dict[str, Any]) -> dict[str, Any]:
    """An empty string clears a text. Null, which some clients send for all, changes nothing."""
    edits = EditInput.parse_untyped(body)
    if edits.get("title") == "":
        raise Invalid("title: must not be blank.")
    if "priority" in edits:
        edits["priority"] = priority_of(edits["priority"])
    clearable = ("detail", "context", "estimated_effort")
    return {name: "" for name in clearable if body.get(name) == ""} | edits


def _describe_loss(lost: Lost) -> ConflictReply:
    reply = ConflictReply(
        status="conflict",
        claimed=False,
        task_id=str(lost.task.id),
        current_status=lost.task.status,
        current_agent_role=lost.task.holder_role,
        reason=lost.loss,
        message=lost.message,
    )
    if lost.blockers:
        reply["blocked_by"] = [
            {"id": str(each.id), "title": each.title, "status": each.status}
            for each in lost.blockers
        ]
    return reply
