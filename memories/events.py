"""Read stored events."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import accumulate

from django.db.models import Count, Max, QuerySet
from django.db.models.functions import Left, TruncDate
from django.utils import timezone

from awareness.core import limits
from awareness.core.errors import NotFound
from memories.filters import EventFilter
from memories.models import Event, Memory

PREVIEW_CHARS = 1000
_LINE_CHARS = 200
_LINES_PER_DAY = 3
_MAX_DAYS = 14
_NEWEST_FIRST = ("-occurred_at", "-id")


@dataclass(frozen=True)
class Day:
    date: date
    count: int
    lines: list[str]


@dataclass(frozen=True)
class Session:
    id: str
    last_at: datetime
    count: int
    last_line: str


def no_such_event() -> NotFound:
    return NotFound("No such event in this memory. It may have been deleted.")


def get_event(memory: Memory, event_id: str) -> Event:
    event = EventFilter(ids=[event_id]).apply(memory).first()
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
    events = chosen.apply(memory).order_by(*_NEWEST_FIRST)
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


def latest_events(
    memory: Memory, chosen: EventFilter, *, agent_role: str, limit: int
) -> list[Event]:
    """What to show for no query: the asker's newest checkpoint, then the newest events."""
    wanted = [("event_type", ["context_checkpoint"]), ("agent_role", [agent_role, ""])]
    checkpoints = replace(chosen, matches=[*chosen.matches, *wanted[: 2 if agent_role else 1]])
    events = list_events(memory, checkpoints, limit=1)
    events += list_events(memory, chosen, limit=limit, whole_bytes=0)
    distinct: dict[str, Event] = {}
    for event in events:
        distinct.setdefault(event.content[:PREVIEW_CHARS], event)
    return list(distinct.values())[:limit]


def recent_days(memory: Memory, chosen: EventFilter, *, days: int) -> list[Day]:
    events = chosen.apply(memory).filter(occurred_at__gte=timezone.now() - timedelta(days=days))
    counts = events.values_list(TruncDate("occurred_at")).annotate(count=Count("*"))
    return [
        Day(day, count, _newest_lines(_on_day(events, day), _LINES_PER_DAY))
        for day, count in sorted(counts, reverse=True)[:_MAX_DAYS]
    ]


def recent_sessions(
    memory: Memory, chosen: EventFilter, *, limit: int, offset: int = 0
) -> list[Session]:
    events = chosen.apply(memory).exclude(session_id="")
    sessions = (
        events.values_list("session_id")
        .annotate(last_at=Max("occurred_at"), count=Count("*"))
        .order_by("-last_at", "session_id")
    )
    return [
        Session(name, last_at, count, "".join(_newest_lines(events.filter(session_id=name), 1)))
        for name, last_at, count in sessions[offset : offset + limit]
    ]


def _on_day(events: QuerySet[Event], day: date) -> QuerySet[Event]:
    # As a range, which the index can answer.
    start = datetime.combine(day, time.min, UTC)
    return events.filter(occurred_at__gte=start, occurred_at__lt=start + timedelta(days=1))


def _newest_lines(events: QuerySet[Event], count: int) -> list[str]:
    starts = events.order_by(*_NEWEST_FIRST).values_list(Left("content", _LINE_CHARS), flat=True)
    return [" ".join(start.split()) for start in starts[:count]]
