"""What happened, by the viewer's days, and each event by itself."""

from datetime import date

from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from awareness.dashboard.history import forgetting, remedies
from awareness.dashboard.history.naming import host_title, session_url
from awareness.dashboard.pages import memory_page
from awareness.dashboard.paging import PAGE_SIZE
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.fields import Input, Time
from awareness.workflows import recounting, things
from memories.events import days
from memories.events import timeline as events
from memories.events.filters import EventFilter
from memories.models import Kind

# How many days are listed beside the one that is open, and how many of those come after it.
_OTHER_DAYS, _DAYS_AFTER = 13, 6


class DayInput(Input):
    day = Time(keeps_zone=True)


@memory_page
def timeline(visit: MemoryVisit) -> HttpResponse:
    memory, zone = visit.memory, visit.zone
    left, total_left = forgetting.take_what_remains(visit)
    moment = DayInput.parse(visit.query).day
    # Not the latest day, or one event with a wrong clock would decide where the page opens.
    asked = (moment or timezone.now().astimezone(zone)).date()
    # The day itself or, if nothing happened then, the last one before it, or else the first.
    following = date.fromordinal(asked.toordinal() + 1)
    nearest = days.days_before(memory, zone, following, 1) or days.days_after(
        memory, zone, asked, 1
    )
    if not nearest:
        return visit.render("history/timeline", left=left, total_left=total_left)

    (day,) = nearest
    later = days.days_after(memory, zone, day, _DAYS_AFTER + 1)
    room = _OTHER_DAYS - len(later[:_DAYS_AFTER])
    earlier = days.days_before(memory, zone, day, room + 1)
    listed = [*reversed(later[:_DAYS_AFTER]), day, *earlier[:room]]
    openings = days.openings_on(memory, zone, day, limit=PAGE_SIZE, offset=visit.offset)
    return visit.render(
        "history/timeline",
        left=left,
        total_left=total_left,
        day=day,
        empty_day=asked if moment and asked != day else None,
        days=zip(listed, days.counts_on(memory, zone, listed), strict=True),
        later=later,
        earlier=earlier,
        beyond=(later[_DAYS_AFTER:], earlier[room:]),
        most_counted=days.MOST_COUNTED,
        entries=[(each, host_title(each.event.source)) for each in openings.entries],
        offset=visit.offset,
        next_offset=openings.next,
    )


@memory_page
def event(visit: MemoryVisit, event_id: str) -> HttpResponse:
    memory = visit.memory
    found = events.get_event(memory, event_id)
    if found.kind != Kind.EVENT:
        return redirect("skill" if found.kind == Kind.SKILL else "card", memory.id, found.id)
    if visit.posted:
        return forgetting.delete_at_once(visit, "event", EventFilter(ids=[event_id]))
    thing = things.of_event(found)
    place = events.place_in_session(memory, found) if found.session_id else 0
    return visit.render(
        "history/event",
        event=found,
        noun=thing.noun,
        source=host_title(found.source),
        conversation=session_url(memory, found.session_id, offset=place - place % PAGE_SIZE),
        successor=recounting.successors_of(memory, [thing]).get(found.id),
        remedies=remedies.remedies_for(visit, thing),
    )
