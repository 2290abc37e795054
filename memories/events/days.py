"""Browse events by the days of any zone. Each step reads a limited stretch of one index."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from awareness.core import sql
from memories.handle import IN_MEMORY
from memories.models import Event, Kind, Memory

# Counting stops here.
MOST_COUNTED = 200
_EVENTS_READ = 1000
_START_CHARS = 300

_EVENTS = f"memories_event WHERE {IN_MEMORY} AND kind = '{Kind.EVENT}'"
_LAST_BEFORE = f"SELECT max(occurred_at) FROM {_EVENTS} AND occurred_at < %(edge)s"
_FIRST_FROM = f"SELECT min(occurred_at) FROM {_EVENTS} AND occurred_at >= %(edge)s"
_IN_THE_DAY = "occurred_at >= %(start)s AND occurred_at < %(end)s"
_COUNTS = f"""
SELECT (SELECT count(*) FROM (
    SELECT FROM {_EVENTS} AND occurred_at >= day.start AND occurred_at < day.end
    ORDER BY occurred_at LIMIT {MOST_COUNTED + 1}
) some_events)
FROM ROWS FROM (json_to_recordset(%(days)s) AS (start timestamptz, "end" timestamptz))
     WITH ORDINALITY AS day (start, "end", place)
ORDER BY place
"""
_NEWEST = f"""
SELECT id, session_id, occurred_at FROM {_EVENTS} AND {_IN_THE_DAY}
ORDER BY occurred_at DESC, id DESC LIMIT {_EVENTS_READ + 1} OFFSET %(offset)s
"""
# The kind is left out of the inner query, so that it can only go by the index of sessions.
_OF_SESSIONS = f"""
SELECT name, its.* FROM unnest(%(sessions)s::text[]) name, LATERAL (
    SELECT (array_agg(id ORDER BY occurred_at, id))[1], count(*), max(occurred_at) FROM (
        SELECT id, kind, occurred_at FROM memories_event
        WHERE {IN_MEMORY} AND session_id = name AND {_IN_THE_DAY}
        ORDER BY occurred_at LIMIT {MOST_COUNTED + 1}
    ) some_events WHERE kind = '{Kind.EVENT}'
) its
"""
_STARTS = f"""
SELECT {sql.columns(Event, without=["content"])}, left(content, {_START_CHARS}) AS content
FROM memories_event WHERE {IN_MEMORY} AND id = ANY(%(events)s::uuid[])
"""


@dataclass(frozen=True)
class Entry:
    """A lone event, or a session's first of the day with the count and the last time of all."""

    event: Event
    count: int
    last_at: datetime


@dataclass(frozen=True)
class Openings:
    # The latest first.
    entries: list[Entry]
    # The offset at which the day goes on, if it does.
    next: int | None


def days_before(memory: Memory, zone: tzinfo, day: date, most: int) -> list[date]:
    """Those on which something happened, the nearest first."""
    found: list[date] = []
    while len(found) < most and (at := memory.run(_LAST_BEFORE, edge=_start(day, zone))[0][0]):
        found.append(day := at.astimezone(zone).date())
    return found


def days_after(memory: Memory, zone: tzinfo, day: date, most: int) -> list[date]:
    """Those on which something happened, the nearest first."""
    found: list[date] = []
    while len(found) < most and (at := memory.run(_FIRST_FROM, edge=_end(day, zone))[0][0]):
        found.append(day := at.astimezone(zone).date())
    return found


def counts_on(memory: Memory, zone: tzinfo, days: list[date]) -> list[int]:
    """One more than `MOST_COUNTED` stands for any more."""
    spans = sql.records(_span(day, zone) for day in days)
    return [count for (count,) in memory.run(_COUNTS, days=spans)]


def openings_on(memory: Memory, zone: tzinfo, day: date, *, limit: int, offset: int) -> Openings:
    """`offset` counts events, since sessions could be counted only by reading all of the day."""
    span = _span(day, zone)
    newest = memory.run_once(_NEWEST, offset=offset, **span)
    # By session, or by a lone event's id: its first event, their count and the last one's time.
    listed: dict[Any, Any] = {}
    taken = 0
    for event_id, session, at in newest[:_EVENTS_READ]:
        if len(listed) == limit and (session or event_id) not in listed:
            break
        listed[session or event_id], taken = (event_id, 1, at), taken + 1

    names = [each for each in listed if isinstance(each, str)]
    sessions = memory.run(_OF_SESSIONS, sessions=names, **span)
    listed |= {name: found for name, *found in sessions if found[0]}
    # A session that goes on later in the day was on an earlier page.
    shown = [x for x in listed.values() if x[2] <= newest[0][2]] or [*listed.values()]
    events = {x.id: x for x in memory.load(Event, _STARTS, events=sql.array(x[0] for x in shown))}
    entries = [Entry(events[first], count, at) for first, count, at in shown if first in events]
    return Openings(entries, offset + taken if taken < len(newest) else None)


def _start(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time.min, zone)


def _end(day: date, zone: tzinfo) -> datetime:
    return _start(day + timedelta(days=1), zone)


def _span(day: date, zone: tzinfo) -> dict[str, Any]:
    return {"start": _start(day, zone), "end": _end(day, zone)}
