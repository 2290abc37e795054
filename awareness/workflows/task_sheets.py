"""What a person is shown of a task beside its own fields: who did what, and what its runs used."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Count, Sum

from awareness.accounts.audit_log import actor_names
from memories.models import Memory
from squads.board import queries
from squads.board.obstacles import is_explicit
from squads.board.transitions import Action
from squads.models import Entry, Task, TaskRun
from squads.runs import reading
from squads.runs.reading import TimedRun


@dataclass(frozen=True)
class Signed:
    entry: Entry
    # Empty for what the board did by itself.
    author: str


@dataclass(frozen=True)
class Spent:
    runs: int
    time: timedelta
    cost: float
    tokens: int


def signed(memory: Memory, entries: Iterable[Entry]) -> list[Signed]:
    """By the role that each named, or else by the name of its key or the address of its member."""
    entries = list(entries)
    unnamed = {x.actor_id for x in entries if x.actor_id and not is_explicit(x.agent_role)}
    names = actor_names(memory.workspace_id, unnamed)
    return [Signed(x, _author(x, names)) for x in entries]


def last_to_change(memory: Memory, task: Task, *, by_edit: bool = False) -> str:
    entries = queries.history(memory, task)
    asides = (Action.EDITED, Action.RENEWED, Action.BLOCKERS_CHANGED)
    if by_edit:
        entries = entries.filter(action=Action.EDITED)
    else:
        entries = entries.exclude(action__in=asides).exclude(
            action=Action.COMMENTED, details__answers__isnull=True
        )
    found = signed(memory, entries.reverse()[:1])
    return found[0].author if found and found[0].entry.action != Action.LAPSED else ""


def spent_on(memory: Memory, task: Task, now: datetime) -> Spent:
    runs = reading.runs_of(memory, task)
    sums = runs.aggregate(
        runs=Count("id"), cost=Sum("cost"), read=Sum("input_tokens"), wrote=Sum("output_tokens")
    )
    timed = reading.timed(memory, task, [*runs.only("claim", "created_at")])
    time = sum((time_of(each, now) for each in timed), timedelta())
    return Spent(sums["runs"], time, sums["cost"] or 0, (sums["read"] or 0) + (sums["wrote"] or 0))


def time_of(timed: TimedRun, now: datetime) -> timedelta:
    return (timed.end.created_at if timed.end else now) - timed.started_at


def latest_runs(memory: Memory, tasks: Iterable[Task]) -> dict[UUID, TaskRun]:
    runs = memory.rows(TaskRun).filter(task_id__in=[task.id for task in tasks])
    latest = runs.defer("log", "answer").order_by("task_id", "-claim").distinct("task_id")
    return {run.task_id: run for run in latest}


def _author(entry: Entry, names: dict[UUID, str]) -> str:
    if entry.action == Action.BLOCKERS_CHANGED:
        return ""
    if is_explicit(entry.agent_role) or entry.actor_id is None:
        return entry.agent_role
    return names[entry.actor_id]
