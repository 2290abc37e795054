"""How much a memory is used. All of it is read from running totals, and none from the events.

Days are in UTC. A capture is a turn that a host's hook sent, so no import and nobody's own write
is one. An injection counts only if it told the model something.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime

from django.db.models import Max, Sum

from awareness.core import sql
from memories.models import Card, DayCount, HostDay, Memory, ToldCard

_COUNT_CAPTURES = f"""
INSERT INTO memories_hostday AS d (workspace_id, memory_id, day, host, kind, times, tokens, last_at)
SELECT %(workspace)s, %(memory)s, (now() AT TIME ZONE 'UTC')::date, host,
       '{HostDay.Kind.CAPTURE}', turns, 0, clock_timestamp()
FROM json_to_recordset(%(hosts)s) AS new (host text, turns int)
ON CONFLICT (memory_id, day, host, kind, workspace_id) DO UPDATE
SET times = d.times + excluded.times, last_at = excluded.last_at
"""


@dataclass(frozen=True)
class LastSeen:
    capture: datetime | None = None
    injection: datetime | None = None


@dataclass(frozen=True)
class Use:
    """Each by day, without the days that had none."""

    captures: dict[date, int] = field(default_factory=dict)
    injections: dict[date, int] = field(default_factory=dict)
    tokens: dict[date, int] = field(default_factory=dict)


def count_captures(memory: Memory, new_turns: Mapping[str, int]) -> None:
    """By host. With no new turn, it still notes that the host was heard from."""
    if new_turns:
        hosts = ({"host": host, "turns": turns} for host, turns in new_turns.items())
        memory.run(_COUNT_CAPTURES, hosts=sql.records(hosts))


def last_seen(memory: Memory) -> dict[str, LastSeen]:
    """For each host that has had either, its last capture and its last injection."""
    days = memory.rows(HostDay).exclude(host="").exclude(kind=HostDay.Kind.INJECTION, times=0)
    found: dict[str, dict[str, datetime]] = defaultdict(dict)
    for host, kind, at in days.values_list("host", "kind").annotate(at=Max("last_at")):
        found[host][kind] = at
    return {host: LastSeen(**found[host]) for host in sorted(found)}


def use_since(memory: Memory, first: date) -> Use:
    """The turns that hosts captured, the injections, and the tokens that those cost."""
    days = memory.rows(HostDay).filter(day__gte=first, times__gt=0).values_list("day", "kind")
    use = Use()
    for day, kind, times, tokens in days.annotate(count=Sum("times"), cost=Sum("tokens")):
        if kind == HostDay.Kind.CAPTURE:
            use.captures[day] = times
        else:
            use.injections[day], use.tokens[day] = times, tokens
    return use


def most_told(memory: Memory, limit: int) -> list[tuple[Card, int]]:
    """Cards, retired ones too, with how often each was told in the last `INJECTION_DAYS` days."""
    counts = memory.rows(ToldCard).filter(times__gt=0).order_by("-times", "card_id")
    times = dict(counts.values_list("card_id", "times")[:limit])
    cards = {card.id: card for card in memory.rows(Card).filter(id__in=times)}
    return [(cards[each], count) for each, count in times.items() if each in cards]


def events_between(memory: Memory, first: date, last: date) -> dict[date, int]:
    """How many events happened on each day that had any, from the first to the last."""
    days = memory.rows(DayCount).filter(day__range=(first, last)).values_list("day")
    return dict(days.annotate(count=Sum("events")).filter(count__gt=0))


def total_events(memory: Memory) -> int:
    """It reads a few rows for each day on which something happened."""
    return int(memory.rows(DayCount).aggregate(count=Sum("events", default=0))["count"])
