"""Claim, start, renew, hand off, finish, reopen and attest a task, as `transitions.py` allows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID

from django.db import transaction

from awareness.accounts.callers import Caller, Right
from billing import quotas
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board import claims, dependencies, effects, notes, queries, rows, vectors
from squads.board.intents import Move
from squads.board.ledger import Ledger, open_ledger
from squads.board.obstacles import Loss, Lost, is_explicit, obstacle_to, was_given
from squads.board.transitions import FREE, RULES, UNDER_WAY, Action, Stage
from squads.models import Task
from squads.runs import reporting

_BLOCKERS_NAMED = 10


@dataclass(frozen=True)
class Moved:
    task: Task
    changed: bool
    claim: claims.Claim | None = None


class _OutOfDate(Exception):
    """The task changed before the board was locked, and now calls for another move."""


def move(caller: Caller, memory: Memory, task_id: object, wanted: Move, origin: Origin) -> Moved:
    """Raises Lost when another agent, a dependency or the clock stands in the way."""
    caller.require(Right.WRITE)
    wanted = replace(wanted, **memory.redact(wanted.said))
    wanted = replace(wanted, run=wanted.run.redacted(memory)) if wanted.run else wanted
    origin = replace(origin, agent_role=memory.redact(origin.agent_role))
    if notes.is_worth_a_note(wanted, origin):
        return move_as_planned(caller, memory, task_id, partial(held_back, wanted), origin)
    with open_ledger(memory, caller) as ledger:
        return _apply(ledger, caller, ledger.find_task(task_id), wanted, origin, None)


def move_as_planned(
    caller: Caller, memory: Memory, task_id: object, plan: Callable[[Task], Move], origin: Origin
) -> Moved:
    """For a move that depends on how the task stands. Its words are redacted already."""
    while True:
        try:
            return _record_and_apply(caller, memory, task_id, plan, origin)
        except _OutOfDate:
            queries.settle(memory)


@transaction.atomic
def _record_and_apply(
    caller: Caller, memory: Memory, task_id: object, plan: Callable[[Task], Move], origin: Origin
) -> Moved:
    # Before the board is locked, so that other moves do not wait for the indexing.
    wanted, note_id = plan(task := rows.find_task(memory, task_id)), None
    if notes.is_worth_a_note(wanted, origin):
        note_id = notes.record_note(caller, memory, task, wanted, origin)
    with open_ledger(memory, caller) as ledger:
        if plan(task := ledger.find_task(task_id)) != wanted:
            raise _OutOfDate
        moved = _apply(ledger, caller, task, wanted, origin, note_id)
    if not moved.changed:
        transaction.set_rollback(True)
    return moved


def held_back(wanted: Move, task: Task) -> Move:
    """Work that needs a review goes there, and only an approval gets it past."""
    is_unapproved = task.stage == Stage.REVIEW or (task.review and not task.awaits_merge)
    if not (wanted.completes and is_unapproved and wanted.status != task.status):
        return wanted
    return replace(wanted, status=Stage.REVIEW.rules.status, stage=Stage.REVIEW, is_held_back=True)


def _apply(
    ledger: Ledger, caller: Caller, task: Task, wanted: Move, origin: Origin, note_id: UUID | None
) -> Moved:
    if _is_a_retry(task, wanted):
        return Moved(task, changed=False)
    role, was = origin.agent_role, task.status
    token = claims.new_token() if wanted.claims else ""
    changes = effects.changes_of(task, wanted, caller, role, token, ledger.state.now)
    if loss := obstacle_to(ledger.memory, task, wanted, caller, role):
        blockers = task.blocked_by[:_BLOCKERS_NAMED] if loss == Loss.BLOCKED else []
        raise Lost(task, loss, list(ledger.tasks.filter(id__in=blockers)))
    if not changes:
        return Moved(task, changed=False)

    if wanted.run:
        reporting.store(caller, ledger.memory, task, wanted.token, wanted.run, origin)
    if wanted.completes and task.review and task.awaits_merge:
        changes["verified_by"] = _approver(ledger.memory, task)
    ledger.update(task, changes)
    if wanted.claims:
        claims.require_room(caller, task)
    elif task.status in UNDER_WAY and was not in UNDER_WAY:
        # Its finish will be stored whatever the limits, so it must not begin past them.
        quotas.require_write(caller.workspace_id, 0, 0)
    details = {name: value for name, value in wanted.said.items() if getattr(task, name) == value}
    ledger.log(
        task,
        effects.action_of(wanted, changes),
        agent_role=role or (task.holder_role if wanted.is_the_holders else ""),
        details=details | ({"forced": True} if wanted.force else {}),
        note_id=note_id,
        source_event_id=origin.source_event_id,
        session_id=origin.session_id if details else "",
        user_id=origin.user_id if details else "",
    )
    if RULES[was].frees_dependents != RULES[task.status].frees_dependents:
        dependencies.tell_dependents(ledger, task)
    if token:
        return Moved(task, changed=True, claim=claims.claim_of(ledger.memory, task, token))
    if was in FREE and task.status not in FREE:
        vectors.drop(ledger.memory, task)
    return Moved(task, changed=True)


def _is_a_retry(task: Task, wanted: Move) -> bool:
    """The holder has ended its claim in this very way, and did not hear the answer."""
    ended = task.lease_expires_at is None and was_given(task, wanted.token)
    the_same = all(getattr(task, name) == value for name, value in wanted.said.items())
    return ended and wanted.status == task.status and wanted.stage in ("", task.stage) and the_same


def _approver(memory: Memory, task: Task) -> str:
    approval = queries.history(memory, task).filter(action=Action.APPROVED).last()
    return name_of(approval.agent_role, approval.actor_id) if approval else ""


def name_of(role: str, actor_id: UUID | None) -> str:
    """Whoever names no role is known by their key."""
    return role if is_explicit(role) else str(actor_id or "")
