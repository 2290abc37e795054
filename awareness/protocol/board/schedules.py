"""Schedules as clients send and read them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NotRequired, TypedDict, cast
from zoneinfo import ZoneInfo

from awareness.core import limits
from awareness.core.text import clip
from awareness.core.timestamps import timestamp, timestamp_or_none
from awareness.protocol.board.tasks import DETAIL_CHARS, PRIORITY_ALIASES, priority_of
from awareness.protocol.fields import Choice, Count, Flag, Text, Time
from awareness.protocol.knowledge.cards import LEVELS, OriginInput
from squads.models import Run, Schedule
from squads.schedules import timing
from squads.schedules.catalog import Changes, WantedSchedule
from squads.schedules.routines import ROUTINES

_LISTED_CHARS = 300
_RUNS_SHOWN = 5
MOST_SECONDS = 86_400


class LocalTime(Time):
    """With no zone of its own, it is left without one."""

    def to_internal_value(self, data: Any) -> datetime:
        moment = super().to_internal_value(data)
        try:
            naive = datetime.fromisoformat(str(data).strip().upper()).tzinfo is None
        except ValueError:
            naive = False
        return moment.replace(tzinfo=None) if naive else moment


class ScheduleInput(OriginInput):
    aliases = {
        "cron": ("expression",),
        "run_at": ("at",),
        "detail": ("payload",),
        "timezone": ("tz",),
    }

    name = Text(help_text="Saving under a name that is taken changes that schedule.")
    routine = Choice(
        [x.replace("-", "_") for x in ROUTINES],
        required=False,
        help_text="Start from a ready-made one.",
    )
    title = Text(max_length=limits.TITLE_CHARS, help_text="The title of each task.")
    detail = Text(max_length=DETAIL_CHARS, help_text="What the agent is to do.")
    cron = Text(help_text="Five fields, as in 0 9 * * 1-5.")
    run_at = LocalTime(
        help_text="In place of cron, one ISO 8601 time, in `timezone` unless it names one."
    )
    timezone = Text(help_text="Such as Europe/Berlin. UTC by default.")
    priority = Choice(LEVELS, PRIORITY_ALIASES, required=False)
    timeout_seconds = Count(1, MOST_SECONDS, required=False, help_text="600 by default.")
    paused = Flag(required=False)


class RunReply(TypedDict):
    due_at: str
    outcome: str
    task_id: str | None


class ScheduleReply(TypedDict):
    id: str
    name: str
    title: str
    detail: str
    cron: str | None
    run_at: str | None
    timezone: str
    priority: str
    timeout_seconds: int
    paused: bool
    # In the schedule's zone.
    next_runs: list[str]
    reason: NotRequired[str]
    redactions: NotRequired[dict[str, int]]


def parse_schedule(body: object) -> WantedSchedule:
    given = ScheduleInput.parse(body)
    sent = filter(given.sent, Changes.__annotations__)
    changes = cast(Changes, {name: getattr(given, name) for name in sent})
    if given.priority:
        changes["priority"] = priority_of(given.priority)
    routine = given.routine.replace("_", "-")
    name = given.name or routine or given.title
    return WantedSchedule(name, changes, ROUTINES.get(routine, {}), given.origin())


def next_runs(schedule: Schedule) -> list[datetime]:
    if (first := schedule.next_run_at) is None:
        return []
    zone = ZoneInfo(schedule.timezone)
    later = timing.runs_after(schedule, first, _RUNS_SHOWN - 1)
    return [each.astimezone(zone) for each in (first, *later)]


def describe_schedule(schedule: Schedule, chars: int = 2 * DETAIL_CHARS) -> ScheduleReply:
    reply = ScheduleReply(
        id=str(schedule.id),
        name=schedule.name,
        title=schedule.title,
        detail=clip(schedule.detail, chars),
        cron=schedule.cron or None,
        run_at=timestamp_or_none(schedule.run_at),
        timezone=schedule.timezone,
        priority=schedule.get_priority_display(),
        timeout_seconds=schedule.timeout_seconds,
        paused=schedule.paused,
        next_runs=[each.isoformat() for each in next_runs(schedule)],
    )
    if schedule.reason:
        reply["reason"] = schedule.reason
    return reply


def describe_listed(schedule: Schedule) -> ScheduleReply:
    return describe_schedule(schedule, _LISTED_CHARS)


def describe_saved(schedule: Schedule, redactions: Mapping[str, int]) -> ScheduleReply:
    reply = describe_schedule(schedule)
    if redactions:
        reply["redactions"] = dict(redactions)
    return reply


def describe_run(run: Run) -> RunReply:
    task_id = str(run.task_id) if run.task_id else None
    return RunReply(due_at=timestamp(run.due_at), outcome=run.outcome_now, task_id=task_id)
