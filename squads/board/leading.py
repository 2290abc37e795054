"""What a lead does to a task that others work on, such as approve it or comment on it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Conflict, Invalid
from billing import metering
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board import moves, queries
from squads.board.intents import Move
from squads.board.ledger import RELEASED, open_ledger
from squads.board.obstacles import Loss, Lost, is_explicit, was_given
from squads.board.transitions import FINISHED, TROUBLE, Action, Stage, Status
from squads.models import Task
from squads.runs import reading

_FINISHED_WORK = (Stage.REVIEW, Stage.MERGEABLE, Stage.UNMERGED)


@dataclass(frozen=True)
class Word:
    """What the lead says, and who says it."""

    origin: Origin
    # A reason, or a comment.
    text: str = ""
    # Whoever has the holder's token is the holder.
    token: str = field(default="", repr=False)
    # Approve it, though something that it depends on is no longer done.
    force: bool = False

    def redacted(self, memory: Memory) -> "Word":
        origin = replace(self.origin, agent_role=memory.redact(self.origin.agent_role))
        return replace(self, origin=origin, text=memory.redact(self.text))


def approve(caller: Caller, memory: Memory, task_id: object, word: Word) -> Task:
    return _decide(caller, memory, task_id, word, _approval)


def reject(caller: Caller, memory: Memory, task_id: object, word: Word) -> Task:
    return _decide(caller, memory, task_id, word, _rejection)


def cancel(caller: Caller, memory: Memory, task_id: object, word: Word) -> Task:
    return _decide(caller, memory, task_id, word, _cancellation)


def retry(caller: Caller, memory: Memory, task_id: object, word: Word) -> Task:
    return _decide(caller, memory, task_id, word, _new_try)


def dismiss(caller: Caller, memory: Memory, task_id: object, word: Word) -> Task:
    """It stays failed, and keeps its reason, but no longer needs a person."""
    caller.require(Right.WRITE)
    role = memory.redact(word.origin.agent_role)
    with open_ledger(memory, caller) as ledger:
        task = ledger.find_task(task_id)
        if not can_be_dismissed(task):
            raise _not_now(task, "Only a failure that still needs a person can be dismissed.")
        ledger.update(task, {"stage": Stage.DISMISSED})
        ledger.log(task, Action.DISMISSED, agent_role=role)
    return task


def can_be_dismissed(task: Task) -> bool:
    return task.needs_a_person and task.status == Stage.DISMISSED.rules.status


def is_answered_by(task: Task, caller: Caller, word: Word) -> bool:
    return task.stage == Stage.QUESTION and not _is_the_asker(task, caller, word)


def comment(caller: Caller, memory: Memory, task_id: object, word: Word) -> Task:
    """On a task that has asked a question, anyone else's comment is the answer."""
    caller.require(Right.WRITE)
    word = word.redacted(memory)
    with open_ledger(memory, caller) as ledger:
        task = ledger.find_task(task_id)
        if not word.text:
            raise Invalid("text: required.", plainly="Write something first.")
        answers = is_answered_by(task, caller, word)
        metering.charge_writes(caller, memory.id, 1, past_limits=answers)
        if answers:
            afresh = {"status": Status.OPEN, "reason": "", "result": "", "lapses": 0}
            ledger.update(task, RELEASED | afresh)
        ledger.log(
            task,
            Action.COMMENTED,
            agent_role=word.origin.agent_role,
            details={"comment": word.text} | ({"answers": True} if answers else {}),
            session_id=word.origin.session_id,
            user_id=word.origin.user_id or task.user_id,
        )
    return task


def _approval(caller: Caller, memory: Memory, word: Word, task: Task) -> Move:
    if task.stage != Stage.REVIEW:
        raise _not_now(task, "Only a task in review can be approved.")
    if _is_the_holder(task, caller, word):
        raise Lost(task, Loss.OWN_WORK)
    approval = Move(decision=Action.APPROVED, accepts_work=True, force=word.force)
    if reading.will_be_merged(memory, task):
        return replace(approval, status=Stage.MERGEABLE.rules.status)
    approver = moves.name_of(word.origin.agent_role, caller.actor_id)
    return replace(approval, status=Status.DONE, verified_by=approver)


def _rejection(caller: Caller, memory: Memory, word: Word, task: Task) -> Move:
    if not word.text:
        raise Invalid(
            "reason: required. Say what must change, for whoever takes it next.",
            plainly="Say what must change, for whoever takes it next.",
        )
    is_accepted = task.status == Status.OPEN and task.awaits_merge
    if not (task.stage in _FINISHED_WORK or is_accepted):
        raise _not_now(task, "Only work that waits for a review or a merge can be rejected.")
    return Move(Status.OPEN, reason=word.text, decision=Action.REJECTED)


def _cancellation(caller: Caller, memory: Memory, word: Word, task: Task) -> Move:
    if task.status in FINISHED:
        raise _not_now(task, "Only an unfinished task can be cancelled.")
    stage = Stage.CANCELLED
    return Move(stage.rules.status, stage=stage, reason=word.text, decision=Action.CANCELLED)


def _new_try(caller: Caller, memory: Memory, word: Word, task: Task) -> Move:
    if task.stage == Stage.REVIEW:
        raise _not_now(task, "Approve it or reject it.")
    if task.status not in TROUBLE:
        raise _not_now(task, "Only a failed or a blocked task can be retried.")
    stands = task.awaits_merge
    return Move(Status.OPEN, reason=word.text, decision=Action.RETRIED, accepts_work=stands)


def _decide(caller: Caller, memory: Memory, task_id: object, word: Word, plan: "Plan") -> Task:
    caller.require(Right.WRITE)
    said = word.redacted(memory)
    queries.settle(memory)
    planned = partial(plan, caller, memory, said)
    return moves.move_as_planned(caller, memory, task_id, planned, said.origin).task


def _not_now(task: Task, rule: str) -> Conflict:
    stage = f", at the stage {task.current_stage}" if task.current_stage else ""
    return Conflict(f"The task is {task.status}{stage}. {rule}")


def _is_the_holder(task: Task, caller: Caller, word: Word) -> bool:
    role = word.origin.agent_role
    if was_given(task, word.token):
        return True
    if is_explicit(role) and role.casefold() == task.holder_role.casefold():
        return True
    # A key that both posts and works is shared, and then only roles tell its users apart.
    is_shared = task.key_id == caller.key_id
    is_told_apart = is_shared and (is_explicit(role) or is_explicit(task.holder_role))
    return task.holder_id == caller.actor_id and not is_told_apart


def _is_the_asker(task: Task, caller: Caller, word: Word) -> bool:
    role = word.origin.agent_role
    is_another_role = is_explicit(role) and role.casefold() != task.holder_role.casefold()
    return _is_the_holder(task, caller, word) and not is_another_role


Operation = Callable[[Caller, Memory, object, Word], Task]
OPERATIONS: dict[str, Operation] = {
    each.__name__: each for each in (approve, reject, comment, cancel, retry)
}
# The move that each decision makes of a task as it stands. One that does not apply is refused.
Plan = Callable[[Caller, Memory, Word, Task], Move]
PLANS: dict[str, Plan] = {
    "approve": _approval,
    "reject": _rejection,
    "retry": _new_try,
    "cancel": _cancellation,
}
