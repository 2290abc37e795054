"""Changes to the board, as every front end makes them."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from django.db import transaction

from awareness.accounts.callers import Caller
from awareness.core.errors import Invalid, Refusal
from awareness.workflows.briefing import TaskBriefing, brief_holder
from awareness.workflows.forgetting import forget
from billing import quotas
from memories.events.filters import EventFilter
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board import claims, editing, leading, moves, posting, rows
from squads.board.claims import NextTask, NoneReady
from squads.board.editing import Edit
from squads.board.intents import Move
from squads.board.ledger import open_ledger
from squads.board.obstacles import Lost
from squads.board.posting import NewTask, Posted
from squads.board.transitions import UNDER_WAY
from squads.models import Task

DECISIONS: dict[str, leading.Operation] = {**leading.OPERATIONS, "dismiss": leading.dismiss}
_UNHEARD = "Whoever claimed it had left before they could be told."


@dataclass(frozen=True)
class Posting:
    tasks: list[Posted]
    redactions: dict[str, int]
    # That the workspace is over a limit of its plan.
    notice: str


@dataclass(frozen=True)
class Update:
    """A move, an edit, or both."""

    move: Move
    origin: Origin
    edit: Edit = field(default_factory=Edit)
    # The version of the task that the editor read.
    version: int | None = None


@dataclass(frozen=True)
class Updated:
    task: Task
    # Only if the move was a claim.
    briefing: TaskBriefing | None
    redactions: dict[str, int]


def post_tasks(caller: Caller, memory: Memory, wanted: Sequence[tuple[NewTask, Origin]]) -> Posting:
    posted = posting.post_all(caller, memory, wanted)
    return Posting(posted, dict(memory.redactions), quotas.grace_notice(caller.workspace_id))


def claim_next(caller: Caller, memory: Memory, wanted: NextTask) -> TaskBriefing | NoneReady:
    claim = claims.claim_next(caller, memory, wanted)
    return claim if isinstance(claim, NoneReady) else brief_holder(memory, claim, wanted.taker)


def update_task(caller: Caller, memory: Memory, task_id: object, wanted: Update) -> Updated | Lost:
    """All of it happens, or none."""
    if wanted.edit.get("depends_on") and wanted.move.status in UNDER_WAY:
        raise Invalid("depends_on: change it first, and start the task in a call of its own.")
    if wanted.move.completes and (wanted.edit.get("review") or wanted.edit.get("depends_on")):
        return _edit_and_finish(caller, memory, task_id, wanted)
    try:
        # A move alone has its own transaction, and another around it would add round trips.
        with transaction.atomic() if wanted.edit else contextlib.nullcontext():
            moved = moves.move(caller, memory, task_id, wanted.move, wanted.origin)
            task = moved.task
            if wanted.edit:
                task = editing.edit(
                    caller, memory, task.id, wanted.edit, wanted.version, wanted.origin
                )
    except Lost as lost:
        return lost
    claim = moved.claim
    if claim and wanted.edit:
        claim = replace(claim, task=task, vector=None)
    briefing = brief_holder(memory, claim, wanted.move.taker) if claim else None
    return Updated(task, briefing, dict(memory.redactions))


def _edit_and_finish(
    caller: Caller, memory: Memory, task_id: object, wanted: Update
) -> Updated | Lost:
    """The new terms hold for the finish that they come with."""
    try:
        with transaction.atomic():
            # The finish will need it, and it is taken before the board's.
            memory.lock_to_append()
            editing.edit(caller, memory, task_id, wanted.edit, wanted.version, wanted.origin)
            moved = moves.move(caller, memory, task_id, wanted.move, wanted.origin)
    except Lost as lost:
        return lost
    return Updated(moved.task, None, dict(memory.redactions))


def undoing(
    caller: Caller, memory: Memory, outcome: TaskBriefing | NoneReady | Updated | Lost
) -> list[Callable[[], None]]:
    """How to give back the task that was claimed, if one was. Nobody else has its token."""
    briefing = outcome.briefing if isinstance(outcome, Updated) else outcome
    if not isinstance(briefing, TaskBriefing):
        return []
    claim = briefing.claim

    def give_back() -> None:
        wanted = Move(Task.Status.OPEN, token=claim.token, reason=_UNHEARD)
        with contextlib.suppress(Refusal):
            moves.move(caller, memory, claim.task.id, wanted, Origin())

    return [give_back]


def hold_task(memory: Memory, task_id: object) -> Task:
    """The task, which nobody else can change until the caller's transaction ends."""
    # What the caller does next may need it, and it is taken before the board's.
    memory.lock()
    with open_ledger(memory) as ledger:
        return ledger.find_task(task_id)


@transaction.atomic
def decide(caller: Caller, memory: Memory, task_id: object, name: str, word: leading.Word) -> Task:
    """One of `DECISIONS`. Words for which it has no place are kept as a comment."""
    if word.text and DECISIONS[name] in (leading.approve, leading.dismiss):
        # An approval will need it, and it is taken before the board's.
        memory.lock_to_append()
        leading.comment(caller, memory, task_id, word)
    return DECISIONS[name](caller, memory, task_id, word)


def delete_task(caller: Caller, memory: Memory, task_id: object) -> None:
    """With its history, and the memories that were made of it."""
    forget(caller, memory, EventFilter(ids=[str(rows.find_task(memory, task_id).id)]))
