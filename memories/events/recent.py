"""What happened lately, for the start of a session. Its cost does not grow with the past."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.utils import timezone

from awareness.core import sql
from awareness.core.text import one_spaced
from memories.events.filters import EventFilter
from memories.handle import IN_MEMORY
from memories.models import Event, Memory
from memories.models.events import CHECKPOINT, COMMIT, GIT
from memories.search.index.passages import SESSION

_LINE = "left(content, 200)"
_LINES_PER_DAY = 3
_MOST_DAYS = 14
_NEWEST_FIRST = "ORDER BY occurred_at DESC, id DESC"

_CHECKPOINT = f"""
SELECT {sql.columns(Event, of="e")} FROM ({{events}}) e
WHERE event_type = '{CHECKPOINT}' AND (%(role)s::text = '' OR agent_role IN (%(role)s::text, ''))
{_NEWEST_FIRST} LIMIT 1
"""

# Writers keep counts of days and threads of sessions. Only under a filter are events counted.
_KEPT_DAYS = f"""
SELECT day, sum(events) AS count FROM memories_daycount
WHERE {IN_MEMORY} AND day >= %(first)s GROUP BY 1
"""
_FILTERED_DAYS = """
SELECT (occurred_at AT TIME ZONE 'UTC')::date AS day, count(*) FROM ({events}) e
WHERE occurred_at >= %(first)s::timestamp AT TIME ZONE 'UTC' GROUP BY 1
"""
_ON_THE_DAY = """occurred_at >= day::timestamp AT TIME ZONE 'UTC'
AND occurred_at < (day + 1)::timestamp AT TIME ZONE 'UTC'"""
# Imported commits are git's account of a day, which the agent can read there.
_COMMIT = f"(event_type = '{COMMIT}' AND source = '{GIT}')"
_DAYS = f"""
SELECT day, count - commits, ARRAY(
    SELECT {_LINE} FROM ({{events}}) e WHERE {_ON_THE_DAY} AND outdated_by IS NULL AND NOT {_COMMIT}
    {_NEWEST_FIRST} LIMIT {_LINES_PER_DAY}
) FROM ({{days}}) days, LATERAL (
    SELECT count(*) AS commits FROM ({{events}}) e WHERE {_ON_THE_DAY} AND {_COMMIT}
) imported WHERE count > commits ORDER BY day DESC LIMIT {_MOST_DAYS}
"""

_KEPT_SESSIONS = f"""
SELECT substr(key, {len(SESSION) + 1}) AS name, last_at FROM memories_thread
WHERE {IN_MEMORY} AND last_at IS NOT NULL ORDER BY last_at DESC, key
"""
_FILTERED_SESSIONS = """
SELECT session_id AS name, max(occurred_at) AS last_at FROM ({events}) e
WHERE session_id <> '' GROUP BY 1 ORDER BY 2 DESC, 1
"""
# Materialised, or Postgres might walk the whole timeline in search of a session's last event.
_SESSIONS = f"""
SELECT name, last_at, its.* FROM ({{sessions}} LIMIT %(limit)s OFFSET %(offset)s) page, LATERAL (
    WITH turns AS MATERIALIZED (
        SELECT id, occurred_at, outdated_by FROM ({{events}}) e WHERE session_id = name
    )
    SELECT count(*), coalesce((
        SELECT {_LINE} FROM memories_event WHERE workspace_id = %(workspace)s
          AND id = (SELECT id FROM turns WHERE outdated_by IS NULL {_NEWEST_FIRST} LIMIT 1)
    ), '') FROM turns
) its ORDER BY last_at DESC, name
"""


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


def newest_checkpoint(memory: Memory, chosen: EventFilter, agent_role: str) -> Event | None:
    """None if it is outdated, since an earlier one is no better."""
    statement = _CHECKPOINT.format(events=chosen.as_sql(memory))
    newest = memory.load(Event, statement, role=agent_role)
    return next((each for each in newest if not each.outdated_by), None)


def recent_days(memory: Memory, chosen: EventFilter, *, days: int) -> list[Day]:
    events, first = chosen.as_sql(memory), (timezone.now() - timedelta(days=days)).date()
    counts = _FILTERED_DAYS.format(events=events) if chosen.within(memory) else _KEPT_DAYS
    rows = memory.run(_DAYS.format(days=counts, events=events), first=first)
    return [Day(day, count, [*map(one_spaced, lines)]) for day, count, lines in rows if lines]


def recent_sessions(
    memory: Memory, chosen: EventFilter, *, limit: int, offset: int = 0
) -> list[Session]:
    if not limit:
        return []
    events = chosen.as_sql(memory)
    sessions = _FILTERED_SESSIONS.format(events=events) if chosen.within(memory) else _KEPT_SESSIONS
    rows = memory.run(
        _SESSIONS.format(sessions=sessions, events=events), limit=limit, offset=offset
    )
    return [Session(name, last_at, count, one_spaced(line)) for name, last_at, count, line in rows]
