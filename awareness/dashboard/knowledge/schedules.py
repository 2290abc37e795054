"""Schedules."""

from typing import Any
from zoneinfo import ZoneInfo

from django.http import HttpResponse

from awareness.core.errors import Conflict, Invalid
from awareness.core.ids import digest
from awareness.dashboard.knowledge import authors
from awareness.dashboard.knowledge.card_forms import UNCHANGED
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.board.schedules import MOST_SECONDS, next_runs, parse_schedule
from awareness.protocol.knowledge.cards import LEVELS
from memories.knowledge.origin import lock_for_change
from squads.models import Schedule
from squads.schedules import catalog as schedules
from squads.schedules import timing
from squads.schedules.routines import ROUTINES

_RUNS_SHOWN = 20


@memory_page
def schedule_list(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        if "routine" not in visit.form:
            _check(visit.form)
        created = schedules.create(visit.caller, visit.memory, parse_schedule(visit.form))
        return _done(visit, "Created.", created)
    every = list(schedules.with_last_outcomes(visit.memory).defer("detail"))
    taken = {x.casefold() for each in every for x in (each.name, each.title)}
    return visit.render(
        "knowledge/schedules",
        schedules=[(each, timing.in_words(each.cron)) for each in every],
        routines=[
            (name, each, timing.in_words(each["cron"]))
            for name, each in ROUTINES.items()
            if taken.isdisjoint([name, each["title"].casefold()])
        ],
        **_form(Schedule(timezone=visit.zone.key)),
    )


@memory_page
def one_schedule(visit: MemoryVisit, schedule_id: str) -> HttpResponse:
    if visit.posted:
        lock_for_change(visit.caller, visit.memory)
    schedule = schedules.get_schedule(visit.memory, schedule_id)
    if "delete" in visit.form:
        authors.expect(visit, schedule, _state(schedule))
        schedules.delete(visit.caller, visit.memory, str(schedule.id))
        return visit.done("The schedule is deleted. Its tasks stay on the board.", "schedules")
    if visit.posted:
        return _change(visit, schedule)
    return visit.render(
        "knowledge/schedule",
        schedule=schedule,
        state=_state(schedule),
        shows=_fields(schedule) | _zone(schedule),
        in_words=timing.in_words(schedule.cron),
        has_run_out=schedules.has_run_out(schedule),
        editor=authors.editor_of(visit.memory, schedule),
        coming=next_runs(schedule),
        runs=visit.paged(schedules.current_runs(schedule), size=_RUNS_SHOWN),
        **_form(schedule),
    )


def _change(visit: MemoryVisit, schedule: Schedule) -> HttpResponse:
    body, opening = _edits(visit, schedule), "Saved."
    if "paused" in visit.form:
        # Whoever resumes it answers for what it says, but a pause is safe whatever has changed.
        state, pauses = _state(schedule), visit.form["paused"] == "true"
        authors.expect(visit, schedule, {"pause": state["pause"]}, "paused or resumed it")
        authors.expect(visit, schedule, {} if pauses else state)
        body["paused"], opening = visit.form["paused"], "" if pauses else "Resumed."
    if not body:
        return visit.done(UNCHANGED, "schedule", schedule.id)
    saved = schedules.save(visit.caller, visit.memory, parse_schedule(body), str(schedule.id))
    if schedule.paused and not (saved.paused or saved.next_run_at):
        raise Conflict("Its time has passed, so it stays paused. Save a new time, then resume it.")
    return _done(visit, opening, saved)


def _edits(visit: MemoryVisit, schedule: Schedule) -> dict[str, Any]:
    now = _fields(schedule)
    changes = authors.changes(visit, schedule, now)
    if not changes:
        return {}
    _check(whole := now | changes)
    if changes.keys() & {"cron", "run_at"} and "timezone" not in changes:
        authors.expect(visit, schedule, _zone(schedule), "changed its time zone")
    if "timezone" in changes:
        # The time in the form is meant in the zone beside it.
        changes["run_at"] = whole["run_at"]
    # For the API an empty field is absent, and a blank one is emptied.
    return {x: y.strip() or (" " if x == "detail" else "") for x, y in changes.items()}


def _check(typed: dict[str, str]) -> None:
    """The API would keep the old value of an emptied field, and bring a number into range."""
    cron, run_at = (typed.get(name, "").strip() for name in ("cron", "run_at"))
    for name in ("title", "timezone"):
        if not typed.get(name, "absent").strip():
            raise Invalid(f"{name}: required.")
    if cron and run_at:
        raise Invalid("run_at: it either repeats or runs once. Empty this, or the cron expression.")
    if not (cron or run_at):
        raise Invalid("cron: say when it repeats, as in 0 9 * * 1-5, or give one time instead.")
    seconds = typed.get("timeout_seconds", "1").strip()
    if not (seconds.isdecimal() and len(seconds) < 9 and 1 <= int(seconds) <= MOST_SECONDS):
        raise Invalid(f"timeout_seconds: give a whole number from 1 to {MOST_SECONDS:,}.")


def _done(visit: MemoryVisit, opening: str, schedule: Schedule) -> HttpResponse:
    if at := schedule.next_run_at and schedule.next_run_at.astimezone(visit.zone):
        outlook = f"It next runs on {at:%a} {at.day} {at:%b %Y at %H:%M}."
    elif schedule.paused:
        outlook = "It is paused, and runs no more until it is resumed."
    else:
        outlook = "Its time has passed, so it will not run again until it is given a new one."
    is_idle = not (schedule.next_run_at or schedule.paused)
    return visit.done(f"{opening} {outlook}".strip(), "schedule", schedule.id, warns=is_idle)


def _form(schedule: Schedule) -> dict[str, Any]:
    return {
        "values": _fields(schedule),
        "zones": timing.zones(),
        "priorities": LEVELS,
        "most_seconds": MOST_SECONDS,
    }


def _fields(schedule: Schedule) -> dict[str, str]:
    at = schedule.run_at and schedule.run_at.astimezone(ZoneInfo(schedule.timezone))
    return {
        **{x: str(getattr(schedule, x)) for x in ("title", "detail", "cron", "timezone")},
        "run_at": f"{at:%Y-%m-%dT%H:%M}" if at else "",
        "priority": schedule.get_priority_display(),
        "timeout_seconds": str(schedule.timeout_seconds),
    }


def _state(schedule: Schedule) -> dict[str, object]:
    return {
        "pause": schedule.paused,
        "text": digest(schedule.title, schedule.detail),
        "times": digest(schedule.cron, str(schedule.run_at), schedule.timezone),
    }


def _zone(schedule: Schedule) -> dict[str, str]:
    """The browser leaves out a field that was not changed, and its fingerprint with it."""
    return {"zone": schedule.timezone}
