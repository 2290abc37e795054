"""The journal, pages and schedules."""

from django.http import HttpResponse

from awareness.dashboard.pages import PAGE_SIZE, MemoryVisit, memory_page
from awareness.protocol.board.schedules import next_runs, save_schedule
from awareness.protocol.knowledge import layers
from memories.events import timeline
from memories.knowledge import pages
from squads.schedules import catalog as schedules
from squads.schedules import timing
from squads.schedules.routines import ROUTINES

_TOPICS_LISTED = 30


@memory_page
def journal(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        entry = {name: visit.form.get(name) for name in ("topic", "content")}
        layers.write_entry(visit.caller, visit.memory, {**entry, "source": "dashboard"})
        return visit.done("Added.", "journal")
    entries, total = layers.journal(visit.memory, {**visit.query, "limit": PAGE_SIZE})
    topics = timeline.journal_topics(visit.memory)[:_TOPICS_LISTED]
    return visit.render("journal", entries=entries, topics=topics, pager=visit.pager(total))


@memory_page
def page_list(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        form = visit.form
        # No page has this version, so one that is there already is not written over.
        body = {"content": form.get("content"), "version": 0}
        saved = layers.save_page(
            visit.caller, visit.memory, f"{form.get('kind', '')}/{form.get('name', '')}", body
        )
        return visit.done("Saved.", "card", saved["id"])
    every = pages.all_pages(visit.memory)
    shown = every.defer("summary")[visit.offset :][:PAGE_SIZE]
    return visit.render("pages", pages=shown, pager=visit.pager(every.count()))


@memory_page
def schedule_list(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        saved = save_schedule(visit.caller, visit.memory, visit.form)
        return visit.done("Saved.", "schedule", saved["id"])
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
        save_schedule(caller, memory, visit.form_clearing("detail"), schedule_id)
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
