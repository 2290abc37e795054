"""Schedules."""

from django.http import HttpResponse

from awareness.dashboard.pages import PAGE_SIZE, MemoryVisit, memory_page
from awareness.protocol.board.schedules import next_runs, parse_schedule
from squads.schedules import catalog as schedules
from squads.schedules import timing
from squads.schedules.routines import ROUTINES


@memory_page
def schedule_list(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        saved = schedules.save(visit.caller, visit.memory, parse_schedule(visit.form))
        return visit.done("Saved.", "schedule", saved.id)
    every = list(schedules.with_last_outcomes(visit.memory))
    taken = {each.name for each in every}
    return visit.render(
        "schedules",
        schedules=[(each, next_runs(each, 1)) for each in every],
        routines=[(name, each) for name, each in ROUTINES.items() if name not in taken],
        zones=timing.zones(),
    )


@memory_page
def one_schedule(visit: MemoryVisit, schedule_id: str) -> HttpResponse:
    caller, memory = visit.caller, visit.memory
    if "delete" in visit.form:
        schedules.delete(caller, memory, schedule_id)
        return visit.done("The schedule is deleted.", "schedules")
    if visit.posted:
        schedules.save(caller, memory, parse_schedule(visit.form_clearing("detail")), schedule_id)
        return visit.done("Saved.", "schedule", schedule_id)
    schedule = schedules.get_schedule(memory, schedule_id)
    runs = schedules.runs_of(schedule)
    return visit.render(
        "schedule",
        schedule=schedule,
        coming=next_runs(schedule),
        runs=runs[visit.offset :][:PAGE_SIZE],
        pager=visit.pager(runs.count()),
        zones=timing.zones(),
    )
