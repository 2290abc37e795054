"""Moves, edits and claims, as clients send them and read their outcomes."""

import contextlib
from typing import Any, NotRequired, TypedDict, cast

from drf_spectacular.utils import extend_schema_field

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.protocol.board.briefing import BriefingBudget, BriefingReply, describe_briefing
from awareness.protocol.board.runs import RunField
from awareness.protocol.board.squad import KeyIds
from awareness.protocol.board.tasks import (
    DETAIL_CHARS,
    PRIORITY_ALIASES,
    Dependencies,
    TaskReply,
    TermsInput,
    describe_task,
    priority_of,
)
from awareness.protocol.fields import (
    OBJECT_OR_STRING,
    Choice,
    Count,
    Flag,
    Identifier,
    Input,
    Json,
    Number,
    Text,
)
from awareness.protocol.knowledge.cards import LEVELS
from awareness.protocol.waiting import Hold
from awareness.workflows.board import Update, Updated
from awareness.workflows.briefing import TaskBriefing
from memories.knowledge.origin import Origin
from squads.board.claims import NextTask, NoneReady
from squads.board.editing import Edit
from squads.board.intents import Move, Taker
from squads.board.obstacles import Lost
from squads.board.transitions import ALIASES, Stage, Status, stages_of

LONGEST_LEASE = 24 * 3600
LONGEST_WAIT = 120


@extend_schema_field(OBJECT_OR_STRING)
class Handoff(Json[dict[str, Any]]):
    absent = dict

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
    return Choice(Status.values, ALIASES, required=False, help_text=help_text)


class TakerInput(Input):
    acts_as = Text(help_text="For a claim: a second role whose tasks you take.")
    merges = Flag(
        required=False, help_text="For a claim: you take tasks that only need merging, too."
    )
    worktree = Flag(
        required=False, help_text="For a claim: list the commits that the task builds on."
    )

    def taker(self) -> Taker:
        return Taker(self.acts_as, self.merges, self.worktree)


class MoveInput(TakerInput):
    status = _status("The new status. Leave it out to keep the present one.")
    stage = Choice(Stage.values, required=False, help_text="A stage of that status.")
    expect_status = _status("Change it only if it has this status.")
    agent_role = _role()
    session_id = Identifier(default="")
    user_id = Identifier(default="", help_text="The end user for whom you act.")
    claim_token = Text(default="", help_text="From your claim. Send it with every later move.")
    lease_seconds = _lease()
    handoff = Handoff(limits.HANDOFF_BYTES, help_text="goal, files, decisions, open_questions.")
    result = Text(max_length=DETAIL_CHARS, help_text="What was done, for whoever comes next.")
    reason = Text(max_length=DETAIL_CHARS, help_text="Why it is blocked, failed or reopened.")
    verified_by = Text(help_text="Your role, to attest another's work.")
    force = Flag(default=False, help_text="Overrule the holder, or the task's terms.")
    run = RunField(help_text="What a worker reports of its run, as in POST …/runs.")
    token_budget = BriefingBudget()

    def move(self) -> Move:
        if self.stage and self.stage not in (allowed := stages_of(self.status)):
            rule = f"must be one of {', '.join(allowed)}" if allowed else "cannot be named"
            raise Invalid(f"stage: {rule} with the status {self.status or 'left out'}.")
        if self.run and not self.claim_token:
            raise Invalid("claim_token: required with a run.")
        return Move(
            self.status,
            expected=self.expect_status,
            token=self.claim_token,
            force=self.force,
            lease_seconds=self.lease_seconds,
            handoff=self.handoff,
            result=self.result,
            reason=self.reason,
            verified_by=self.verified_by,
            stage=self.stage,
            run=self.run or None,
            taker=self.taker(),
        )


class EditInput(TermsInput):
    aliases = {"detail": ("description",), "for_role": ("for",)}

    title = Text(max_length=limits.TITLE_CHARS)
    detail = Text(max_length=DETAIL_CHARS)
    context = Text(max_length=DETAIL_CHARS)
    estimated_effort = Text()
    visibility = Text()
    priority = Choice(LEVELS, PRIORITY_ALIASES, required=False)
    depends_on = Dependencies(help_text="The ids of all the tasks to be done first.")
    version = Number(help_text="The version that you read. An edit of the same field since is 409.")

    def edit(self) -> Edit:
        """An empty string clears a text. Null, which some clients send for all, changes nothing."""
        if self.sent("title") and not self.title:
            raise Invalid("title: must not be blank.")
        clearable = ("detail", "context", "estimated_effort", "for_role")
        others = ("title", "visibility", "review", "touches")
        names = [name for name in (*clearable, *others) if self.sent(name)]
        names += [name for name in clearable if self._raw.get(name) == ""]
        names += ["for_role"] if self._raw.get("for") == "" else []
        edit = cast(Edit, {name: getattr(self, name) for name in names})
        if self.priority:
            edit["priority"] = priority_of(self.priority)
        if self.sent("depends_on"):
            edit["depends_on"] = self.depends_on
        return edit


class UpdateInput(MoveInput, EditInput):
    def update(self) -> Update:
        origin = Origin(self.session_id, self.user_id, self.agent_role)
        return Update(self.move(), origin, self.edit(), self.version)


class ClaimInput(TakerInput):
    agent_role = _role()
    lease_seconds = _lease()
    wait_seconds = Count(0, LONGEST_WAIT, default=0, help_text="How long to wait for a task.")
    only_from = KeyIds()
    user_id = Identifier(default="", help_text="Only this end user's tasks.")
    token_budget = BriefingBudget()

    def next_task(self) -> NextTask:
        keys = KeyIds.given(self.only_from, self._raw)
        return NextTask(self.agent_role, self.lease_seconds, keys, self.user_id, self.taker())


class CommitReply(TypedDict):
    id: str
    title: str
    branch: str
    commit: str


class UpdatedReply(TaskReply):
    builds_on: NotRequired[list[CommitReply]]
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
    builds_on: NotRequired[list[CommitReply]]


def describe_update(outcome: Updated | Lost, given: UpdateInput) -> UpdatedReply | ConflictReply:
    """A lost race is an answer, not an error: the plugins throw on anything but a 2xx."""
    if isinstance(outcome, Lost):
        return _describe_loss(outcome)
    reply = cast(UpdatedReply, describe_task(outcome.task))
    if briefing := outcome.briefing:
        reply["claimed"], reply["claim_token"] = True, briefing.claim.token
        reply["briefing"] = describe_briefing(briefing, given.token_budget)
        _add_commits(reply, briefing)
    if outcome.redactions:
        reply["redactions"] = outcome.redactions
    return reply


def describe_claim(outcome: TaskBriefing | NoneReady, given: ClaimInput, hold: Hold) -> ClaimReply:
    """With no task ready, it leaves word that the client is to be kept waiting, if it asked."""
    if isinstance(outcome, NoneReady):
        if given.wait_seconds:
            hold.watch, hold.seconds = outcome.watch, given.wait_seconds
        return ClaimReply(claimed=False, task=None, claim_token=None, briefing=None)
    reply = ClaimReply(
        claimed=True,
        task=describe_task(outcome.claim.task),
        claim_token=outcome.claim.token,
        briefing=describe_briefing(outcome, given.token_budget),
    )
    _add_commits(reply, outcome)
    return reply


def _add_commits(reply: UpdatedReply | ClaimReply, briefing: TaskBriefing) -> None:
    if briefing.builds_on is not None:
        reply["builds_on"] = [
            CommitReply(id=str(x.id), title=x.title, branch=x.branch, commit=x.commit)
            for x in briefing.builds_on
        ]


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
