"""What a move changes on its task, and what the log calls it."""

from datetime import datetime, timedelta
from typing import Any

from awareness.accounts.callers import Caller
from awareness.core.ids import digest
from squads.board import claims
from squads.board.intents import Move
from squads.board.ledger import RELEASED
from squads.board.obstacles import Loss, Lost, is_explicit, was_given
from squads.board.transitions import (
    ENDINGS,
    FINISHED,
    FREE,
    RULES,
    STAGES,
    TROUBLE,
    UNDER_WAY,
    Action,
)
from squads.models import Task


def changes_of(
    task: Task, wanted: Move, caller: Caller, role: str, token: str, now: datetime
) -> dict[str, Any]:
    """`token` is the new one of a claim."""
    changes = _new_status(task, wanted, now) | _new_holder(task, wanted, caller, role, token, now)
    changes |= _new_words(task, wanted, role, changes)
    changes["awaits_merge"] = _awaits_merge(task, wanted)
    if wanted.run and was_given(task, wanted.token):
        changes |= wanted.run.for_the_task
    return {name: value for name, value in changes.items() if getattr(task, name) != value}


def action_of(wanted: Move, changes: dict[str, Any]) -> Action:
    if wanted.decision:
        return wanted.decision
    if wanted.claims:
        return Action.CLAIMED
    if "status" in changes:
        rules = RULES[wanted.status]
        return rules.action if wanted.is_the_holders else rules.action_of_others or rules.action
    if "stage" in changes:
        return Action.ADVANCED
    if changes.get("verified_by"):
        return Action.ATTESTED
    return Action.NOTED if changes.keys() & wanted.said.keys() else Action.RENEWED


def _new_status(task: Task, wanted: Move, now: datetime) -> dict[str, Any]:
    if wanted.status in ("", task.status):
        return {"stage": wanted.stage} if wanted.stage not in ("", task.stage) else {}
    return {
        "status": wanted.status,
        "stage": wanted.stage,
        "finished_at": now if wanted.status in FINISHED else None,
        # Whoever takes a task out of an ending gives it a fresh start.
        "lapses": 0 if task.status in ENDINGS else task.lapses,
    }


def _new_holder(
    task: Task, wanted: Move, caller: Caller, role: str, token: str, now: datetime
) -> dict[str, Any]:
    taken = {"holder_role": role, "holder_id": caller.actor_id, "claim_digest": ""}
    usual = claims.LEASE_SECONDS if wanted.claims else task.lease_seconds
    seconds = wanted.lease_seconds or usual
    lease = {"lease_seconds": seconds, "lease_expires_at": now + timedelta(seconds=seconds)}
    if wanted.claims:
        return taken | lease | {"claim_digest": digest(token), "claims": task.claims + 1}
    if task.status in FREE and wanted.status not in ("", *FREE) and not wanted.decision:
        # With no lease: a client that starts a task without claiming it never renews.
        return taken
    if wanted.status in ("", *UNDER_WAY):
        return lease if task.lease_expires_at and wanted.is_the_holders else {}
    if wanted.status == task.status:
        return {}
    # The holder's own token stays, by which a retry of this move is known.
    kept = task.claim_digest if was_given(task, wanted.token) else ""
    ended = RELEASED if wanted.status in FREE else {"lease_expires_at": None}
    return {**ended, "claim_digest": kept}


def _starts_over(task: Task, wanted: Move) -> bool:
    """It is opened for another try, and neither handed back nor let through."""
    if wanted.decision:
        return wanted.status in FREE and not wanted.accepts_work
    handed_back = task.status in UNDER_WAY and wanted.is_the_holders
    return wanted.status in FREE and task.status not in FREE and not handed_back


def _awaits_merge(task: Task, wanted: Move) -> bool:
    if wanted.status in FREE and wanted.accepts_work:
        return True
    if wanted.stage and (of_stage := STAGES[wanted.stage].awaits_merge) is not None:
        return of_stage and (task.awaits_merge or not task.review)
    ends = wanted.status in ENDINGS and (wanted.status != task.status or wanted.stage)
    return task.awaits_merge and not (ends or _starts_over(task, wanted))


def _new_words(task: Task, wanted: Move, role: str, changes: dict[str, Any]) -> dict[str, Any]:
    """The task's history keeps the words that no longer hold."""
    words: dict[str, Any] = {"result": ""} if _starts_over(task, wanted) else {}
    same_trouble = task.status in TROUBLE and wanted.status in TROUBLE and not task.stage
    if "stage" in changes and not (same_trouble and not wanted.stage):
        # It explained the status or the stage that the task is leaving.
        words["reason"] = ""
    words |= {name: value for name, value in wanted.said.items() if name != "verified_by"}
    if not wanted.status:
        words.pop("reason", None)

    holder = changes.get("holder_role", task.holder_role).casefold()
    redone = task.finished_at and ("status" in changes or wanted.result not in ("", task.result))
    verifier = changes.get("verified_by", task.verified_by)
    verifier = "" if redone or wanted.decision or verifier.casefold() == holder else verifier
    if wanted.verified_by and not verifier:
        names = {name.casefold() for name in (wanted.verified_by, *filter(is_explicit, [role]))}
        if holder in names or was_given(task, wanted.token):
            raise Lost(task, Loss.OWN_WORK)
        verifier = wanted.verified_by
    return words | {"verified_by": verifier}
