"""Put the tasks of due schedules on the board, and flag the runs that fail.

Any number of workers may do this at once: each looks again once it holds the memory's lock.
"""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from awareness.accounts.callers import Caller, Right
from awareness.accounts.models import ApiKey, Member
from awareness.core.errors import NotFound, Refusal
from memories.knowledge import cards
from memories.knowledge.cards import Draft
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.models import Kind, Memory
from squads.board import posting
from squads.board import queries as board
from squads.board.posting import NewTask
from squads.models import Run, Schedule, Task
from squads.schedules import timing
from squads.schedules.catalog import runs_of

RUNS_KEPT = 500
_ROLE = "schedule"
_NO_AUTHOR = "The key or the member that saved it can no longer write. Resume it to take it over."


def fire_due(now: datetime) -> None:
    unfinished = Task.across_tenants.filter(id=OuterRef("task_id"), finished_at=None)
    blocked = Exists(unfinished.filter(status=Task.Status.BLOCKED))
    ended = Run.across_tenants.filter(
        ~Exists(unfinished) | Q(blocked, flagged=False), outcome=Run.Outcome.POSTED
    )
    active = Schedule.across_tenants.filter(workspace__suspended_at=None)
    for schedule in active.filter(id__in=ended.values("schedule")):
        _under_lock(schedule, _settle, now)
    for schedule in active.filter(next_run_at__lte=now).order_by("next_run_at"):
        _under_lock(schedule, _fire, now)


@transaction.atomic
def _under_lock(seen: Schedule, step: Callable[[Schedule, datetime], None], now: datetime) -> None:
    with contextlib.suppress(NotFound):
        Memory(workspace_id=seen.workspace_id, id=seen.memory_id).lock()
    if schedule := Schedule.objects.of(seen.workspace_id).filter(id=seen.id).first():
        step(schedule, now)


def _fire(schedule: Schedule, now: datetime) -> None:
    if (due_at := schedule.next_run_at) is None or due_at > now:
        return
    # From now, and not from when it was due: after downtime, one run makes up for all.
    schedule.next_run_at = next(iter(timing.runs_after(schedule, now, 1)), None)
    run = Run(
        workspace_id=schedule.workspace_id,
        memory_id=schedule.memory_id,
        schedule=schedule,
        due_at=due_at,
    )
    earlier = runs_of(schedule).exclude(task_id=None).values("task_id")
    if (author := _author(schedule, now)) is None:
        schedule.paused, schedule.next_run_at, schedule.reason = True, None, _NO_AUTHOR
        run.outcome = Run.Outcome.REFUSED
    elif board.unfinished(schedule.memory).filter(id__in=earlier).exists():
        run.outcome = Run.Outcome.SKIPPED
    else:
        _post(author, schedule, run)
    schedule.save()
    runs_of(schedule).filter(due_at=due_at).delete()
    run.save()
    oldest = runs_of(schedule).exclude(outcome=Run.Outcome.POSTED)[RUNS_KEPT:]
    runs_of(schedule).filter(id__in=oldest.values("id")).delete()


def _post(author: Caller, schedule: Schedule, run: Run) -> None:
    fields = {
        name: getattr(schedule, name) for name in ("title", "detail", "priority", "timeout_seconds")
    }
    local = run.due_at.astimezone(ZoneInfo(schedule.timezone))
    fields["context"] = f"The schedule {schedule.name} was due at {local:%Y-%m-%d %H:%M %Z}."
    try:
        (posted,), _ = posting.post_all(
            author, schedule.memory, [(NewTask(fields), Origin(agent_role=_ROLE))]
        )
        run.outcome, run.task_id, schedule.reason = Run.Outcome.POSTED, posted.task.id, ""
    except Refusal as refusal:
        run.outcome, schedule.reason = Run.Outcome.REFUSED, refusal.message


def _settle(schedule: Schedule, now: datetime) -> None:
    for run in runs_of(schedule).filter(outcome=Run.Outcome.POSTED):
        task = board.list_tasks(schedule.memory).filter(id=run.task_id or schedule.id).first()
        if task is None or task.finished_at:
            run.outcome = task.status if task else Run.Outcome.DELETED
        if task and task.status in (Task.Status.FAILED, Task.Status.BLOCKED) and not run.flagged:
            run.flagged = True
            _flag(schedule, task, now)
        run.save()


def _flag(schedule: Schedule, task: Task, now: datetime) -> None:
    """Under one key, so that a schedule which keeps failing has one flag."""
    summary = (
        f"A run of the schedule {schedule.name} is {task.status}. The task {task.id} says why."
    )
    flag = Draft(Kind.FLAG, summary=summary, category=Kind.FLAG, key=f"schedule/{schedule.id}")
    if author := _author(schedule, now):
        with contextlib.suppress(Refusal), transaction.atomic():
            cards.save_card(
                KnowledgeWriter(author, schedule.memory), flag, Origin(agent_role=_ROLE)
            )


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
