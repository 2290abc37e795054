"""What can stand in the way of a move."""

from collections.abc import Sequence
from enum import StrEnum

from awareness.accounts.callers import Caller
from awareness.core.errors import Conflict
from awareness.core.ids import digest
from memories.models import Memory
from squads.board import rows
from squads.board.intents import Move
from squads.board.paths import HeldPaths
from squads.board.transitions import (
    BEGUN,
    ENDINGS,
    FENCES,
    UNDER_WAY,
    Action,
    Stage,
    Status,
    can_move,
)
from squads.models import Task

# The plugins send this when the user has named no role, so it tells nobody apart.
DEFAULT_ROLE = "builder_agent"


class Loss(StrEnum):
    STATUS = "status_changed"
    CLAIM = "claim_lost"
    HOLDER = "held_by_another"
    BLOCKED = "dependencies_not_done"
    OWN_WORK = "own_work"
    REVIEW = "needs_review"
    ROLE = "for_another_role"
    PATHS = "paths_held"
    MERGE = "awaits_merge"
    TOO_LATE = "too_late"
    WORKER = "run_by_worker"


_EXPLANATIONS = {
    Loss.STATUS: "The task is {status}, which is not the status that this move needs.",
    Loss.CLAIM: "This claim has ended. Stop work on the task, and claim another.",
    Loss.HOLDER: "Another key or role holds this task. Leave it, or set force to overrule them.",
    Loss.BLOCKED: "The task cannot start or be done until these are done: {blockers}.",
    Loss.OWN_WORK: "The holder cannot verify or approve its own work. Ask another role.",
    Loss.REVIEW: "The task needs a review. Somebody other than its holder must approve it.",
    Loss.ROLE: "The task is for another role. Leave it, or set force to take it anyway.",
    Loss.PATHS: "A task that is under way may touch the same paths. Wait for it, or set force.",
    Loss.MERGE: "Its work is accepted, and it only needs a worker that merges. Leave it to one.",
    Loss.TOO_LATE: "It is too late: the task is being merged. Wait until that has ended.",
    Loss.WORKER: "A worker runs this task, and marks it done after its check. Leave that to it.",
}


class Lost(Conflict):
    """The move changed nothing, since the task is not as it required."""

    def __init__(self, task: Task, loss: Loss, blockers: Sequence[Task] = ()) -> None:
        # Ids only, since the message may be kept for a retry.
        ids = ", ".join(str(each.id) for each in blockers)
        super().__init__(_EXPLANATIONS[loss].format(status=task.status, blockers=ids))
        self.task, self.loss, self.blockers = task, loss, blockers


def obstacle_to(memory: Memory, task: Task, wanted: Move, caller: Caller, role: str) -> Loss | None:
    """The first condition of the move that the task does not meet."""
    # One client drops the expectation from a claim, and two of its workers must not both win.
    expected = Status.OPEN if wanted.claims else wanted.expected
    if expected not in ("", task.status):
        return Loss.STATUS
    if wanted.status not in ("", task.status) and not can_move(task.status, wanted.status):
        return Loss.STATUS
    if wanted.is_held_back and task.stage == Stage.REVIEW:
        return Loss.REVIEW
    return (
        _of_the_holder(memory, task, wanted, caller, role)
        or _of_the_stage(task, wanted)
        or _of_dependencies(task, wanted)
        or _of_taking(memory, task, wanted, role)
    )


def _of_the_holder(
    memory: Memory, task: Task, wanted: Move, caller: Caller, role: str
) -> Loss | None:
    if wanted.force or not wanted.is_the_holders:
        return None
    if wanted.token and not (task.lease_expires_at and was_given(task, wanted.token)):
        return Loss.CLAIM
    same_role = task.holder_role == role or not is_explicit(role)
    is_holder = task.holder_id == caller.actor_id and same_role
    if not is_holder and (task.lease_expires_at or _was_replaced(memory, task, caller, role)):
        return Loss.HOLDER
    return None


def _of_the_stage(task: Task, wanted: Move) -> Loss | None:
    if task.stage and task.lease_expires_at and not was_given(task, wanted.token):
        if task.stage in FENCES and wanted.status:
            return Loss.TOO_LATE
        # Its agent has the worker's key and role, but must not get past the check and the merge.
        if wanted.completes and not wanted.force:
            return Loss.WORKER
    if wanted.completes and task.awaits_merge and not (task.lease_expires_at or wanted.force):
        # It would be done without its change on the base.
        return Loss.MERGE
    if wanted.stage in FENCES and task.review and not task.awaits_merge:
        return Loss.REVIEW
    return None


def _of_dependencies(task: Task, wanted: Move) -> Loss | None:
    starts = wanted.status in UNDER_WAY and task.status not in BEGUN
    # Work under a lease began when they were done, and may have been merged by now.
    may_finish = wanted.force or (task.status in BEGUN and task.lease_expires_at)
    finishes = wanted.completes and wanted.status != task.status and not may_finish
    return Loss.BLOCKED if task.blocked_by and (starts or finishes) else None


def _of_taking(memory: Memory, task: Task, wanted: Move, role: str) -> Loss | None:
    if wanted.force or wanted.status not in UNDER_WAY or task.status in UNDER_WAY:
        return None
    if not is_for(task, role, wanted.taker.acts_as):
        return Loss.ROLE
    if task.awaits_merge and not wanted.taker.merges:
        return Loss.MERGE
    if task.touches and HeldPaths.on(memory).holder_of(task.touches):
        return Loss.PATHS
    return None


def _was_replaced(memory: Memory, task: Task, caller: Caller, role: str) -> bool:
    """The caller's lease ran out, and another has since brought the task to an end."""
    if not (task.lapses and task.holder_id and task.status in ENDINGS):
        return False
    lapses = rows.all_entries(memory).filter(
        task_id=task.id, action=Action.LAPSED, actor_id=caller.actor_id
    )
    return (lapses.filter(agent_role=role) if is_explicit(role) else lapses).exists()


def is_for(task: Task, *roles: str) -> bool:
    return task.for_role.lower() in ("", *map(str.lower, roles))


def is_explicit(role: str) -> bool:
    return role not in ("", DEFAULT_ROLE)


def was_given(task: Task, token: str) -> bool:
    return task.claim_digest == digest(token)
