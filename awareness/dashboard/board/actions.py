"""What a person does to a task: move, attest or delete it, or act on it as its lead."""

from dataclasses import replace

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from awareness.accounts.callers import Right
from awareness.core.errors import Conflict, Invalid
from awareness.dashboard.board import seen, wording
from awareness.dashboard.board.views import back_on_board
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.board.moves import LONGEST_LEASE, MoveInput
from awareness.protocol.board.squad import DecisionInput
from awareness.workflows.board import DECISIONS, Update, decide, delete_task, hold_task, update_task
from awareness.workflows.task_sheets import last_to_change
from memories.knowledge.origin import Origin
from squads.board.intents import Move
from squads.board.obstacles import Lost
from squads.board.transitions import Status
from squads.models import Task

_DONE = {
    "approve": "Approved. {now}",
    "reject": "Sent back. {now}",
    "retry": "{now}",
    "cancel": "{now}",
    "dismiss": "Dismissed. {name} stays on the board as failed.",
}


@require_POST
@memory_page
def decide_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    # Ctrl-Enter presses no button.
    return _decide(visit, _hold(visit, task_id), visit.form.get("decision") or "comment")


@require_POST
@memory_page
def change_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    task, form = _hold(visit, task_id), visit.form
    if decision := form.get("decision"):
        return _decide(visit, task, decision)
    seen.expect_unmoved(visit, task, seen.standing_of(task))
    if "delete" in form:
        seen.expect_unedited(visit, task)
        delete_task(visit.caller, visit.memory, task.id)
        return back_on_board(visit, "The task is deleted.", "board")
    move = _move_asked(visit, task)
    origin = Origin(agent_role=seen.role_of(visit))
    outcome = update_task(visit.caller, visit.memory, task.id, Update(move, origin))
    if isinstance(outcome, Lost):
        raise Conflict(wording.why_not(outcome))
    if "dragged" in form:
        return HttpResponse(status=204)
    moved = outcome.task
    if move.verified_by:
        return back_on_board(visit, f"You have attested {wording.named(moved)}.", "task", task.id)
    # Work that needs a review goes there, and not to Done.
    return back_on_board(
        visit, wording.now(moved), "task", task.id, warns=moved.status != move.status
    )


def _hold(visit: MemoryVisit, task_id: str) -> Task:
    visit.caller.require(Right.WRITE)
    return hold_task(visit.memory, task_id)


def _move_asked(visit: MemoryVisit, task: Task) -> Move:
    form = visit.form
    given = MoveInput.parse(
        {x: form.get(x) for x in ("status", "expect_status", "reason", "force")}
    )
    if given.expect_status not in ("", task.status):
        who = last_to_change(visit.memory, task) or "Someone"
        raise Conflict(f"{who} got there first: {wording.now(task)}")
    move = replace(given.move(), expected=task.status)
    if "attest" in form:
        if task.verified_by:
            raise Conflict(f"{task.verified_by} has attested {wording.named(task)} already.")
        return replace(move, status="", verified_by=seen.role_of(visit))
    if "reopen" in form:
        move = replace(move, status=Status.OPEN)
    if not move.status:
        raise Invalid("status: choose where to move it.")
    if move.status == task.status:
        raise Conflict(f"status: the task is {wording.state_of(task)} already.")
    # Nobody renews a lease by hand.
    return replace(move, lease_seconds=LONGEST_LEASE) if move.claims else move


def _decide(visit: MemoryVisit, task: Task, decision: str) -> HttpResponse:
    if decision not in DECISIONS:
        raise Invalid(f"decision: must be one of {', '.join(DECISIONS)}.")
    is_comment = decision == "comment"
    seen.expect_unmoved(visit, task, (seen.question_of if is_comment else seen.standing_of)(task))
    said = {name: visit.form.get(name) for name in ("reason", "force")}
    word = DecisionInput.parse({**said, "agent_role": seen.role_of(visit)}).word()
    try:
        after = decide(visit.caller, visit.memory, task.id, decision, word)
    except Lost as lost:
        raise Conflict(wording.why_not(lost)) from None
    if is_comment:
        words = "Your comment is added." if after.status == task.status else "Answered. {now}"
    else:
        words = _DONE[decision]
    message = words.format(now=wording.now(after), name=wording.named(after))
    return back_on_board(visit, message, "task", task.id)
