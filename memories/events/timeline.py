"""Read stored events."""

from itertools import accumulate
from typing import Any

from django.db.models import Count, Max, Q, QuerySet
from django.db.models.functions import Left

from awareness.core import limits
from awareness.core.errors import NotFound
from memories.events.filters import EventFilter
from memories.models import Event, Kind, Memory

PREVIEW_CHARS = 1000
_NEWEST_FIRST = ("-occurred_at", "-id")


def no_such_event() -> NotFound:
    return NotFound("No such event in this memory. It may have been deleted.")


def get_event(memory: Memory, event_id: str) -> Event:
    event = EventFilter(ids=[event_id]).searchable(memory).first()
    if event is None:
        raise no_such_event()
    return event


def count_events(memory: Memory, chosen: EventFilter) -> int:
    return chosen.apply(memory).count()


def count_sessions(memory: Memory, chosen: EventFilter) -> int:
    return chosen.apply(memory).exclude(session_id="").values("session_id").distinct().count()


def list_events(
    memory: Memory,
    chosen: EventFilter,
    *,
    limit: int,
    offset: int = 0,
    oldest_first: bool = False,
    whole_bytes: int = limits.REQUEST_BYTES,
) -> list[Event]:
    """A page of events. Once it holds `whole_bytes` of text, the rest carry only a preview."""
    # Any id that a search returned can be read.
    events = chosen.searchable(memory) if chosen.ids else chosen.apply(memory)
    events = events.order_by(*_NEWEST_FIRST)
    ordered = events.reverse() if oldest_first else events
    page = list(
        ordered.defer("content").annotate(preview=Left("content", PREVIEW_CHARS))[
            offset : offset + limit
        ]
    )
    totals = accumulate(event.size for event in page)
    wanted = [
        event.id
        for event, total in zip(page, totals, strict=True)
        if total <= whole_bytes and len(event.preview) == PREVIEW_CHARS
    ]
    whole = dict(events.filter(id__in=wanted).values_list("id", "content"))
    for event in page:
        event.content = whole.get(event.id, event.preview)
    return list(page)


def place_in_session(memory: Memory, event: Event) -> int:
    """How many events of its session come before it."""
    session = EventFilter(matches=[("session_id", [event.session_id])]).apply(memory)
    at = event.occurred_at
    return session.filter(Q(occurred_at__lt=at) | Q(occurred_at=at, id__lt=event.id)).count()


def around(memory: Memory, event: Event, turns: int) -> list[Event]:
    """The event, with that many of its session on each side, in order."""
    if not event.session_id or event.kind != Kind.EVENT:
        return [event]
    place = place_in_session(memory, event)
    session = EventFilter(matches=[("session_id", [event.session_id])])
    start = max(place - turns, 0)
    return list_events(
        memory, session, limit=place + turns + 1 - start, offset=start, oldest_first=True
    )


def end_users(memory: Memory) -> QuerySet[Any, Any]:
    """Each user that an event or a card names, with their events' count and latest time."""
    named = EventFilter().searchable(memory).exclude(user_id="").values_list("user_id")
    counted = named.annotate(n=Count("id", filter=Q(kind=Kind.EVENT)), last_at=Max("occurred_at"))
    return counted.order_by("-last_at", "user_id")
