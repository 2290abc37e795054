"""Claim, start, renew, hand off, finish, reopen and attest a task, as `transitions.py` allows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db import transaction

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Conflict
from awareness.core.ids import digest
from billing import quotas
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board import claims, dependencies, notes, rows, vectors
from squads.board.ledger import RELEASED, Ledger, open_ledger
from squads.board.transitions import (
    BEGUN,
    ENDINGS,
    FINISHED,
    FREE,
    RULES,
    UNDER_WAY,
    Action,
    Status,
    can_move,
)
from squads.models import Task

# The plugins send this when the user has named no role, so it tells nobody apart.
DEFAULT_ROLE = "builder_agent"
_BLOCKERS_NAMED = 10


class Loss(StrEnum):
    STATUS = "status_changed"
    CLAIM = "claim_lost"
    HOLDER = "held_by_another"
    BLOCKED = "dependencies_not_done"
    OWN_WORK = "own_work"


_EXPLANATIONS = {
    Loss.STATUS: "The task is {status}, which is not the status that this move needs.",
    Loss.CLAIM: "This claim has ended. Stop work on the task, and claim another.",
    Loss.HOLDER: "Another key or role holds this task. Leave it, or set force to overrule them.",
    Loss.BLOCKED: "The task cannot start until these are done: {blockers}.",
    Loss.OWN_WORK: "The holder cannot verify its own work. Ask another role.",
}


class Lost(Conflict):
    """The move changed nothing, since the task is not as it required."""

    def __init__(self, task: Task, loss: Loss, blockers: Sequence[Task] = ()) -> None:
        # Ids only, since the message may be kept for a retry.
        ids = ", ".join(str(each.id) for each in blockers)
        super().__init__(_EXPLANATIONS[loss].format(status=task.status, blockers=ids))
        self.task, self.loss, self.blockers = task, loss, blockers


@dataclass(frozen=True)
class Move:
    # Empty means unchanged.
    status: str = ""
    expected: str = ""
    token: str = field(default="", repr=False)
    force: bool = False
    lease_seconds: int = 0
    handoff: dict[str, Any] = field(default_factory=dict)
    result: str = ""
    reason: str = ""
    verified_by: str = ""

    @property
    def claims(self) -> bool:
        """To start a task on condition that it is open is to claim it as well."""
        if self.status not in UNDER_WAY:
            return False
        return RULES[self.status].claims or self.expected == Status.OPEN

    @property
    def is_the_holders(self) -> bool:
        """Anyone may reopen a task or attest it. The rest is for whoever holds its lease."""
        working = self.status not in ("", *FREE) or self.handoff or self.result
        return bool(working or self.token or self.lease_seconds) and not self.claims

    @property
    def said(self) -> dict[str, Any]:
        names = ("handoff", "result", "reason", "verified_by")
        return {name: value for name in names if (value := getattr(self, name))}


@dataclass(frozen=True)
class Moved:
    task: Task
    changed: bool
    claim: claims.Claim | None = None


def move(caller: Caller, memory: Memory, task_id: object, wanted: Move, origin: Origin) -> Moved:
    """Raises Lost when another agent, a dependency or the clock stands in the way."""
    caller.require(Right.WRITE)
    wanted = replace(wanted, **memory.redact(wanted.said))
    origin = replace(origin, agent_role=memory.redact(origin.agent_role))
    # A reason is worth keeping too, unless a worker is only giving its task back.
    explained = wanted.reason and (origin.session_id or not wanted.token)
    if not (wanted.status in ENDINGS or wanted.handoff or wanted.result or explained):
        with open_ledger(memory, caller) as ledger:
            return _apply(ledger, caller, ledger.find_task(task_id), wanted, origin, None)
    with transaction.atomic():
        # Before the board is locked, so that other moves do not wait for the indexing.
        task = rows.find_task(memory, task_id)
        status = wanted.status or task.status
        note_id = notes.record_note(caller, memory, task, status, wanted.said, origin)
        with open_ledger(memory, caller) as ledger:
            moved = _apply(ledger, caller, ledger.find_task(task_id), wanted, origin, note_id)
        if not moved.changed:
            transaction.set_rollback(True)
    return moved


def _apply(
    ledger: Ledger, caller: Caller, task: Task, wanted: Move, origin: Origin, note_id: UUID | None
) -> Moved:
    if _is_a_retry(task, wanted):
        return Moved(task, changed=False)
    role, now, was = origin.agent_role, ledger.state.now, task.status
    token = claims.new_token() if wanted.claims else ""
    changes = _new_status(task, wanted, now) | _new_holder(task, wanted, caller, role, token, now)
    changes |= _new_words(task, wanted, role, changes)
    changes = {name: value for name, value in changes.items() if getattr(task, name) != value}
    if loss := obstacle_to(ledger, task, wanted, caller, role):
        blockers = task.blocked_by[:_BLOCKERS_NAMED] if loss == Loss.BLOCKED else []
        raise Lost(task, loss, list(ledger.tasks.filter(id__in=blockers)))
    if not changes:
        return Moved(task, changed=False)

    ledger.update(task, changes)
    if wanted.claims:
        claims.require_room(caller, task)
    elif task.status in UNDER_WAY and was not in UNDER_WAY:
        # Its finish will be stored whatever the limits, so it must not begin past them.
        quotas.require_write(caller.workspace_id, 0, 0)
    details = {name: value for name, value in wanted.said.items() if getattr(task, name) == value}
    ledger.log(
        task,
        _action(wanted, changes),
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


def obstacle_to(ledger: Ledger, task: Task, wanted: Move, caller: Caller, role: str) -> Loss | None:
    """The first condition of the move that the task does not meet."""
    # One client drops the expectation from a claim, and two of its workers must not both win.
    expected = Status.OPEN if wanted.claims else wanted.expected
    if expected not in ("", task.status):
        return Loss.STATUS
    if wanted.status not in ("", task.status) and not can_move(task.status, wanted.status):
        return Loss.STATUS
    if wanted.is_the_holders and not wanted.force:
        if wanted.token and not (task.lease_expires_at and _was_given(task, wanted.token)):
            return Loss.CLAIM
        same_role = task.holder_role == role or not _is_explicit(role)
        is_holder = task.holder_id == caller.actor_id and same_role
        if not is_holder and (task.lease_expires_at or _was_replaced(ledger, task, caller, role)):
            return Loss.HOLDER
    if wanted.status in UNDER_WAY and task.status not in BEGUN and task.blocked_by:
        return Loss.BLOCKED
    return None


def _was_replaced(ledger: Ledger, task: Task, caller: Caller, role: str) -> bool:
    """The caller's lease ran out, and another has since brought the task to an end."""
    if not (task.lapses and task.holder_id and task.status in ENDINGS):
        return False
    lapses = rows.all_entries(ledger.memory).filter(
        task_id=task.id, action=Action.LAPSED, actor_id=caller.actor_id
    )
    return (lapses.filter(agent_role=role) if _is_explicit(role) else lapses).exists()


def _is_explicit(role: str) -> bool:
    return role not in ("", DEFAULT_ROLE)


def _was_given(task: Task, token: str) -> bool:
    return task.claim_digest == digest(token)


def _is_a_retry(task: Task, wanted: Move) -> bool:
    """The holder has ended its claim in this very way, and did not hear the answer."""
    ended = task.lease_expires_at is None and _was_given(task, wanted.token)
    the_same = all(getattr(task, name) == value for name, value in wanted.said.items())
    return ended and wanted.status == task.status and the_same


def _new_status(task: Task, wanted: Move, now: datetime) -> dict[str, Any]:
    if wanted.status in ("", task.status):
        return {}
    finished_at = now if wanted.status in FINISHED else None
    # Whoever takes a task out of an ending gives it a fresh start.
    lapses = 0 if task.status in ENDINGS else task.lapses
    return {"status": wanted.status, "finished_at": finished_at, "lapses": lapses}


def _new_holder(
    task: Task, wanted: Move, caller: Caller, role: str, token: str, now: datetime
) -> dict[str, Any]:
    taken = {"holder_role": role, "holder_id": caller.actor_id, "claim_digest": ""}
    usual = claims.LEASE_SECONDS if wanted.claims else task.lease_seconds
    seconds = wanted.lease_seconds or usual
    lease = {"lease_seconds": seconds, "lease_expires_at": now + timedelta(seconds=seconds)}
    if wanted.claims:
        return taken | lease | {"claim_digest": digest(token), "claims": task.claims + 1}
    if task.status in FREE and wanted.status not in ("", *FREE):
        # With no lease: a client that starts a task without claiming it never renews.
        return taken
    if wanted.status in ("", *UNDER_WAY):
        return lease if task.lease_expires_at and wanted.is_the_holders else {}
    if wanted.status == task.status:
        return {}
    # The holder's own token stays, by which a retry of this move is known.
    kept = task.claim_digest if _was_given(task, wanted.token) else ""
    ended = RELEASED if wanted.status in FREE else {"lease_expires_at": None}
    return {**ended, "claim_digest": kept}


def _new_words(task: Task, wanted: Move, role: str, changes: dict[str, Any]) -> dict[str, Any]:
    # They described the status that the task is leaving. Its history keeps them.
    words: dict[str, Any] = {"result": "", "reason": ""} if "status" in changes else {}
    words |= {name: value for name, value in wanted.said.items() if name != "verified_by"}
    if not wanted.status:
        words.pop("reason", None)

    holder = changes.get("holder_role", task.holder_role).casefold()
    redone = task.finished_at and ("status" in changes or wanted.result not in ("", task.result))
    verifier = changes.get("verified_by", task.verified_by)
    verifier = "" if redone or verifier.casefold() == holder else verifier
    if wanted.verified_by and not verifier:
        names = {name.casefold() for name in (wanted.verified_by, *filter(_is_explicit, [role]))}
        if holder in names or _was_given(task, wanted.token):
            raise Lost(task, Loss.OWN_WORK)
        verifier = wanted.verified_by
    return words | {"verified_by": verifier}


def _action(wanted: Move, changes: dict[str, Any]) -> Action:
    if wanted.claims:
        return Action.CLAIMED
    if "status" in changes:
        rules = RULES[wanted.status]
        return rules.action if wanted.is_the_holders else rules.action_of_others or rules.action
    if changes.get("verified_by"):
        return Action.ATTESTED
    return Action.NOTED if changes.keys() & wanted.said.keys() else Action.RENEWED
