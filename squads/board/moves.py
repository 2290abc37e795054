"""Claim, start, renew, hand off, finish, reopen and attest. Each is one conditional UPDATE."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Conflict
from awareness.core.ids import digest, new_secret
from billing import quotas
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board import dependencies, notes
from squads.board import queries as board
from squads.board.ledger import RELEASED, Ledger, open_ledger
from squads.models import Entry, Task

Action, Status = Entry.Action, Task.Status

LEASE_SECONDS = 3600
# The plugins send this when the user has named no role, so it tells nobody apart.
DEFAULT_ROLE = "builder_agent"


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
        from_open = self.status == Status.DOING and self.expected == Status.OPEN
        return self.status == Status.CLAIMED or from_open

    @property
    def is_the_holders(self) -> bool:
        """Anyone may reopen a task or attest it. The rest is for whoever holds its lease."""
        working = self.status not in ("", Status.OPEN) or self.handoff or self.result
        return bool(working or self.token or self.lease_seconds) and not self.claims

    @property
    def said(self) -> dict[str, Any]:
        names = ("handoff", "result", "reason", "verified_by")
        return {name: value for name in names if (value := getattr(self, name))}


@dataclass(frozen=True)
class Moved:
    task: Task
    changed: bool
    # Only a claim has one, and this is the only moment at which it is known.
    token: str = field(default="", repr=False)
    redactions: dict[str, int] = field(default_factory=dict)


def move(caller: Caller, memory: Memory, task_id: object, wanted: Move, origin: Origin) -> Moved:
    """Raises Lost when another agent, a dependency or the clock stands in the way."""
    caller.require(Right.WRITE)
    wanted = replace(wanted, **memory.redact(wanted.said))
    origin = replace(origin, agent_role=memory.redact(origin.agent_role))
    with transaction.atomic():
        note_id = None
        # A reason is worth keeping too, unless a worker is only giving its task back.
        explained = wanted.reason and (origin.session_id or not wanted.token)
        if wanted.status in Task.ENDINGS or wanted.handoff or wanted.result or explained:
            # Before the board is locked, so that other moves do not wait for the indexing.
            task = board.find_task(memory, task_id)
            status = wanted.status or task.status
            note_id = notes.record_note(caller, memory, task, status, wanted.said, origin)
        with open_ledger(memory, caller) as ledger:
            moved = _apply(
                ledger, caller, board.find_task(memory, task_id), wanted, origin, note_id
            )
        if note_id and not moved.changed:
            transaction.set_rollback(True)
    return replace(moved, redactions=dict(memory.redactions))


def claim_next(
    caller: Caller,
    memory: Memory,
    *,
    agent_role: str = "",
    lease_seconds: int = 0,
    only_from: Sequence[UUID] = (),
    user_id: str = "",
) -> tuple[Moved | None, int]:
    """Claim the most urgent and then the oldest ready task. Also returns the log's position.

    `only_from` passes over tasks that any other key has created or reworded.
    """
    caller.require(Right.WRITE)
    origin = Origin(agent_role=memory.redactor().text(agent_role))
    ready = board.list_tasks(memory, user_id=user_id).filter(status=Status.OPEN, blocked_by=[])
    if only_from:
        ready = ready.filter(key_id__in=only_from, editor_ids__contained_by=[*only_from])
    first = ready.order_by("priority", "id")[:1]
    with open_ledger(memory, caller) as ledger:
        task = next(iter(first), None)
        claim = Move(Status.CLAIMED, lease_seconds=lease_seconds)
        moved = _apply(ledger, caller, task, claim, origin, None) if task else None
    return moved, ledger.state.last_entry


def _apply(
    ledger: Ledger, caller: Caller, task: Task, wanted: Move, origin: Origin, note_id: UUID | None
) -> Moved:
    if _is_a_retry(task, wanted):
        return Moved(task, changed=False)
    role, now, was = origin.agent_role, ledger.state.now, task.status
    token = new_secret()[:32] if wanted.claims else ""
    changes = _new_status(task, wanted, now) | _new_holder(task, wanted, caller, role, token, now)
    changes |= _new_words(task, wanted, role, changes)
    changes = {name: value for name, value in changes.items() if getattr(task, name) != value}
    guards = guards_for(ledger, task, wanted, caller, role)
    action = _action(wanted, changes)

    if not (changes and ledger.update(task, changes, *guards.values())):
        for loss, guard in guards.items():
            if not ledger.tasks.filter(guard, id=task.id).exists():
                blockers = task.blocked_by[:10] if loss == Loss.BLOCKED else []
                raise Lost(task, loss, list(ledger.tasks.filter(id__in=blockers)))
        return Moved(task, changed=False)
    if task.status in Task.UNDER_WAY and was not in Task.UNDER_WAY:
        # Its finish will be stored whatever the limits, so it must not begin past them.
        quotas.require_write(caller.workspace_id, 0, 0)
    if wanted.claims:
        others = board.held_in(caller.workspace_id).exclude(id=task.id)
        quotas.require_room(caller.workspace_id, "held_tasks", others)
    details = {name: value for name, value in wanted.said.items() if getattr(task, name) == value}
    ledger.log(
        task,
        action,
        agent_role=role or (task.holder_role if wanted.is_the_holders else ""),
        details=details | ({"forced": True} if wanted.force else {}),
        note_id=note_id,
        source_event_id=origin.source_event_id,
    )
    if was != task.status and Status.DONE in (was, task.status):
        dependencies.tell_dependents(ledger, task)
    return Moved(task, changed=True, token=token)


def guards_for(
    ledger: Ledger, task: Task, wanted: Move, caller: Caller, role: str
) -> dict[Loss, Q]:
    """The WHERE clause of the move, in parts, so that a loss can say which part failed."""
    guards = {}
    # One client drops the expectation from a claim, and two of its workers must not both win.
    if expected := (Status.OPEN if wanted.claims else wanted.expected):
        guards[Loss.STATUS] = Q(status=expected)
    if wanted.is_the_holders and not wanted.force:
        if wanted.token:
            guards[Loss.CLAIM] = Q(
                claim_digest=digest(wanted.token), lease_expires_at__isnull=False
            )
        same_role = Q(holder_role=role) if _is_explicit(role) else Q()
        is_holder = Q(holder_id=caller.actor_id) & same_role
        free = Q() if _was_replaced(ledger, task, caller, role) else Q(lease_expires_at=None)
        guards[Loss.HOLDER] = is_holder | free
    if wanted.status in Task.UNDER_WAY and task.status != Status.DOING:
        guards[Loss.BLOCKED] = Q(blocked_by=[])
    return guards


def _was_replaced(ledger: Ledger, task: Task, caller: Caller, role: str) -> bool:
    """The caller's lease ran out, and another has since brought the task to an end."""
    if not (task.lapses and task.holder_id and task.status in Task.ENDINGS):
        return False
    lapses = board.history(ledger.memory, task).filter(action=Action.LAPSED)
    named = Q(agent_role=role) if _is_explicit(role) else Q()
    return lapses.filter(named, actor_id=caller.actor_id).exists()


def _is_explicit(role: str) -> bool:
    return role not in ("", DEFAULT_ROLE)


def _is_a_retry(task: Task, wanted: Move) -> bool:
    """The holder has ended its claim in this very way, and did not hear the answer."""
    ended = task.lease_expires_at is None and task.claim_digest == digest(wanted.token)
    the_same = all(getattr(task, name) == value for name, value in wanted.said.items())
    return ended and wanted.status == task.status and the_same


def _new_status(task: Task, wanted: Move, now: datetime) -> dict[str, Any]:
    if wanted.status in ("", task.status):
        return {}
    finished_at = now if wanted.status in Task.FINISHED else None
    # Whoever takes a task out of an ending gives it a fresh start.
    lapses = 0 if task.status in Task.ENDINGS else task.lapses
    return {"status": wanted.status, "finished_at": finished_at, "lapses": lapses}


def _new_holder(
    task: Task, wanted: Move, caller: Caller, role: str, token: str, now: datetime
) -> dict[str, Any]:
    taken = {"holder_role": role, "holder_id": caller.actor_id, "claim_digest": ""}
    seconds = wanted.lease_seconds or (LEASE_SECONDS if wanted.claims else task.lease_seconds)
    lease = {"lease_seconds": seconds, "lease_expires_at": now + timedelta(seconds=seconds)}
    if wanted.claims:
        return taken | lease | {"claim_digest": digest(token), "claims": task.claims + 1}
    if task.status == Status.OPEN and wanted.status not in ("", Status.OPEN):
        # With no lease: a client that starts a task without claiming it never renews.
        return taken
    if wanted.status in ("", Status.DOING):
        return lease if task.lease_expires_at and wanted.is_the_holders else {}
    if wanted.status == task.status:
        return {}
    # The holder's own token stays, by which a retry of this move is known.
    kept = task.claim_digest if task.claim_digest == digest(wanted.token) else ""
    ended = RELEASED if wanted.status == Status.OPEN else {"lease_expires_at": None}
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
        if holder in names or task.claim_digest == digest(wanted.token):
            raise Lost(task, Loss.OWN_WORK)
        verifier = wanted.verified_by
    return words | {"verified_by": verifier}


def _action(wanted: Move, changes: dict[str, Any]) -> str:
    if wanted.claims:
        return Action.CLAIMED
    match changes.get("status"):
        case Status.OPEN:
            return Action.HANDED_OFF if wanted.is_the_holders else Action.REOPENED
        case Status.DOING:
            return Action.STARTED
        case str():
            return Action.FINISHED
    if changes.get("verified_by"):
        return Action.ATTESTED
    return Action.NOTED if changes.keys() & wanted.said.keys() else Action.RENEWED
