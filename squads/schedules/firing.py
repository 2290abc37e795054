"""Put the tasks of due schedules on the board, and flag the runs that fail.

Any number of workers may do this at once: each looks again once it holds the memory's lock.
"""

import contextlib
from dataclasses import replace
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q

from awareness.accounts.callers import Caller, Right
from awareness.accounts.models import ApiKey, Member
from awareness.core.errors import Refusal
from memories.knowledge import cards
from memories.knowledge.cards import Draft
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.models import Kind, Memory
from memories.sweeping import take_steps
from squads.board import posting
from squads.board import queries as board
from squads.board.posting import NewTask
from squads.board.transitions import TROUBLE
from squads.models import Run, Schedule, Task
from squads.schedules import lineage, timing
from squads.schedules.catalog import all_schedules, current_runs, flag_key, runs_of

RUNS_KEPT = 500
_ROLE = "schedule"
_NO_AUTHOR = "The key or the member that saved it can no longer write. Resume it to take it over."


def fire_due(now: datetime) -> None:
    unfinished = Task.across_tenants.filter(
        workspace_id=OuterRef("workspace_id"), id=OuterRef("task_id"), finished_at=None
    )
    in_trouble = Exists(unfinished.filter(status__in=TROUBLE))
    ended = Run.across_tenants.filter(
        ~Exists(unfinished) | Q(in_trouble, flagged=False), outcome=Run.Outcome.POSTED
    )
    active = Schedule.across_tenants.filter(workspace__suspended_at=None)
    to_settle = active.filter(id__in=ended.values("schedule_id"))
    due = active.filter(next_run_at__lte=now).order_by("next_run_at")
    schedules = dict.fromkeys([*due, *to_settle])
    take_steps((each.home, partial(_tend, seen=each, now=now)) for each in schedules)


def _tend(memory: Memory, seen: Schedule, now: datetime) -> None:
    memory.lock()
    if schedule := all_schedules(memory).filter(id=seen.id).first():
        _settle(memory, schedule, now)
        _fire(memory, schedule, now)


def _fire(memory: Memory, schedule: Schedule, now: datetime) -> None:
    if (due_at := schedule.next_run_at) is None or due_at > now:
        return
    # From now, and not from when it was due: after downtime, one run makes up for all.
    schedule.next_run_at = next(iter(timing.runs_after(schedule, now, 1)), None)
    run = Run(**memory.columns, schedule=schedule, due_at=due_at)
    earlier = runs_of(schedule).exclude(task_id=None).values("task_id")
    if (author := _author(schedule, now)) is None:
        schedule.paused, schedule.next_run_at, schedule.reason = True, None, _NO_AUTHOR
        schedule.note_editor(None, ["paused"])
        run.outcome = Run.Outcome.REFUSED
    elif board.unfinished(memory).filter(id__in=earlier).exists():
        run.outcome = Run.Outcome.SKIPPED
    else:
        _post(author, memory, schedule, run)
    schedule.save()
    runs_of(schedule).filter(due_at=due_at).delete()
    run.save()
    oldest = runs_of(schedule).exclude(outcome=Run.Outcome.POSTED)[RUNS_KEPT:]
    runs_of(schedule).filter(id__in=oldest.values("id")).delete()


def _post(author: Caller, memory: Memory, schedule: Schedule, run: Run) -> None:
    local = run.due_at.astimezone(ZoneInfo(schedule.timezone))
    task = NewTask(
        schedule.title,
        schedule.detail,
        context=f"The schedule {schedule.name} was due at {local:%Y-%m-%d %H:%M %Z}.",
        priority=schedule.priority,
        timeout_seconds=schedule.timeout_seconds,
    )
    try:
        (posted,) = posting.post_all(author, memory, [(task, Origin(agent_role=_ROLE))])
        run.outcome, run.task_id, schedule.reason = Run.Outcome.POSTED, posted.task.id, ""
        if posted.created:
            lineage.hand_down(memory, schedule, posted.task)
    except Refusal as refusal:
        run.outcome, schedule.reason = Run.Outcome.REFUSED, refusal.message


def _settle(memory: Memory, schedule: Schedule, now: datetime) -> None:
    """Earlier runs too, so that a task that was retried is remembered so once it is deleted."""
    moved_on = ~Q(outcome=F("outcome_now"))
    for run in current_runs(schedule).filter(Q(outcome=Run.Outcome.POSTED) | moved_on):
        if run.task_status in TROUBLE and not run.flagged:
            run.flagged = True
            _flag(memory, schedule, run, now)
        run.outcome = run.outcome_now
        run.save()


def _flag(memory: Memory, schedule: Schedule, run: Run, now: datetime) -> None:
    """Under one key, so that a schedule which keeps failing has one flag."""
    summary = (
        f"A run of the schedule {schedule.name} is {run.task_status}. "
        f"The task {run.task_id} says why."
    )
    flag = Draft(Kind.FLAG, summary=summary, category=Kind.FLAG, key=flag_key(schedule))
    if author := _author(schedule, now):
        with contextlib.suppress(Refusal), transaction.atomic():
            cards.save_card(KnowledgeWriter(author, memory), flag, Origin(agent_role=_ROLE))


def _author(schedule: Schedule, now: datetime) -> Caller | None:
    """A schedule must not go on steering workers once whoever saved it has lost that right."""
    members = Member.objects.of(schedule.workspace_id).filter(user__is_active=True)
    keys = (
        ApiKey.objects.of(schedule.workspace_id)
        .filter(revoked_at=None)
        .exclude(expires_at__lte=now)
    )
    member = members.filter(id=schedule.member_id).first()
    if member is None or (schedule.key_id and not keys.filter(id=schedule.key_id).exists()):
        return None
    author = replace(Caller.of(member), key_id=schedule.key_id)
    return author if author.may(Right.WRITE) else None
