"""What happened, by day and by session."""

from datetime import date

from django.http import HttpResponse
from django.shortcuts import redirect

from awareness.core.errors import Invalid, NotFound
from awareness.dashboard.pages import PAGE_SIZE, MemoryVisit, memory_page
from awareness.protocol.fields import Input, Time
from awareness.protocol.forgetting import describe_report
from awareness.workflows.forgetting import forget_and_report
from memories.events import timeline as events
from memories.events.filters import EventFilter
from memories.models import Kind

_DAYS_LISTED = 21
# Past this, a page of a conversation shows the start of each turn, with a link to the rest.
_WHOLE_BYTES = 200_000
_REMAINING_LISTED = 50


class DayInput(Input):
    day = Time()


@memory_page
def timeline(visit: MemoryVisit) -> HttpResponse:
    days: list[tuple[date, int]] = list(events.events_by_day(visit.memory))
    left = visit.request.session.pop(_left_in(visit), None)
    if not days:
        return visit.render("timeline", left=left)
    asked = DayInput.parse(visit.query).day
    place = next(
        (n for n, x in enumerate(days) if not asked or x[0] <= asked.date()), len(days) - 1
    )
    day, start = days[place][0], max(place - _DAYS_LISTED // 2, 0)
    # One more than is shown, to learn whether there is another page.
    openings = events.openings_on(visit.memory, day, limit=PAGE_SIZE + 1, offset=visit.offset)
    return visit.render(
        "timeline",
        left=left,
        day=day,
        days=days[start : start + _DAYS_LISTED],
        openings=openings[:PAGE_SIZE],
        pager=visit.pager(visit.offset + len(openings)),
    )


@memory_page
def session(visit: MemoryVisit) -> HttpResponse:
    if not (name := (visit.form if visit.posted else visit.query).get("id")):
        raise Invalid("id: required. Open a session from the timeline.")
    memory, chosen = visit.memory, EventFilter(matches=[("session_id", [name])])
    if visit.posted:
        return _delete(visit, "session", chosen)
    if not (total := events.count_events(memory, chosen)):
        raise NotFound("No such session in this memory. It may have been deleted.")
    turns = events.list_events(
        memory,
        chosen,
        limit=PAGE_SIZE,
        offset=visit.offset,
        oldest_first=True,
        whole_bytes=_WHOLE_BYTES,
    )
    return visit.render("session", name=name, turns=turns, pager=visit.pager(total))


@memory_page
def event(visit: MemoryVisit, event_id: str) -> HttpResponse:
    found = events.get_event(visit.memory, event_id)
    if found.kind != Kind.EVENT:
        return redirect("skill" if found.kind == Kind.SKILL else "card", visit.memory.id, found.id)
    if visit.posted:
        return _delete(visit, "event", EventFilter(ids=[event_id]))
    place = events.place_in_session(visit.memory, found) if found.session_id else 0
    return visit.render("event", event=found, offset=place - place % PAGE_SIZE)


def _delete(visit: MemoryVisit, what: str, chosen: EventFilter) -> HttpResponse:
    report = forget_and_report(visit.caller, visit.memory, chosen)
    if not report.remaining:
        return visit.done(f"The {what} is deleted, with all that came from it.", "timeline")
    left = describe_report(report, _REMAINING_LISTED)
    visit.request.session[_left_in(visit)] = {
        "total": len(report.remaining),
        "listed": left["remaining"],
    }
    return visit.done(f"The {what} is deleted. See what remains, and why.", "timeline")


def _left_in(visit: MemoryVisit) -> str:
    """Under this, the browser's session holds what a deletion left, until the timeline shows it."""
    return f"left in {visit.memory.id}"
