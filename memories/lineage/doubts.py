"""Find what may have come from a deleted source, but does not say so. None of it is deleted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import Any
from uuid import UUID

from django.db.models import F, Max, Min, Q, QuerySet

from memories.lineage.report import Item, Reason
from memories.lineage.sources import Sources
from memories.models import CardVersion, Contribution, Event, Kind, Memory

# A tool's call can come this long before a conversation's first stored turn, or after its last.
AROUND_A_CONVERSATION = timedelta(minutes=30)
# Insights that come with several events are stored right after them.
AFTER_AN_EVENT = timedelta(minutes=1)

_NO_EVENT = Q(source_event_id=None)
_NO_SOURCE = _NO_EVENT & Q(session_id="")


@dataclass
class Footprint:
    """When, in which conversations, for whom and by which keys the deleted sources wrote."""

    spans: list[tuple[datetime, datetime]] = field(default_factory=list)
    sessions: set[str] = field(default_factory=set)
    users: set[str] = field(default_factory=set)
    keys: set[UUID] = field(default_factory=set)
    # A session or a user was named, which may have written what no row admits to.
    is_named: bool = False

    def wrote_meanwhile(self, time: str) -> Q:
        in_time = reduce(or_, (Q(**{f"{time}__range": x}) for x in self.spans), Q(id__in=[]))
        return in_time & Q(key_id__in=self.keys)

    def add(self, rows: QuerySet[Any], *times: str) -> None:
        ends = [end(time) for time in times for end in (Min, Max)]
        for session, user, key, *moments in rows.values_list(
            "session_id", "user_id", "key_id"
        ).annotate(*ends):
            self.sessions.update(filter(None, [session]))
            self.users.add(user)
            self.keys.update(filter(None, [key]))
            lead = AROUND_A_CONVERSATION if session else timedelta()
            for first, last in zip(moments[::2], moments[1::2], strict=True):
                self._cover(first - lead, last + (lead or AFTER_AN_EVENT))

    def _cover(self, start: datetime, end: datetime) -> None:
        apart = [(a, b) for a, b in self.spans if b < start or a > end]
        joined = [(start, end), *(each for each in self.spans if each not in apart)]
        self.spans = [*apart, (min(a for a, _ in joined), max(b for _, b in joined))]


def footprint_of(memory: Memory, sources: Sources, models: Sequence[Any]) -> Footprint:
    """Before anything is deleted."""
    found = Footprint(users=set(sources.names.get("user_id", ())), is_named=bool(sources.names))
    found.add(memory.rows(Event).filter(id__in=sources.event_ids), "occurred_at", "recorded_at")
    if sources.names:
        for model in (CardVersion, Contribution, *models):
            found.add(memory.rows(model).filter(sources.wrote), "created_at")
    return found


def in_doubt(
    memory: Memory, footprint: Footprint, models: Sequence[Any], most: int | None = None
) -> Iterator[tuple[Item, Reason]]:
    """Afterwards. `models` are the tables other than cards, and `most` is a limit for each."""
    if not (footprint.spans or footprint.is_named):
        return
    start = min((start for start, _ in footprint.spans), default=None)
    unnamed = _NO_SOURCE & footprint.wrote_meanwhile("created_at")
    if start:
        unnamed |= _NO_EVENT & Q(session_id__in=footprint.sessions, created_at__gte=start)
    theirs = Q(user_id__in={"", *footprint.users})

    later = memory.rows(Contribution).exclude(id=F("row_id")).exclude(kind="card")
    for kind, row_id in later.filter(theirs, unnamed).values_list("kind", "row_id")[:most]:
        yield Item(kind, row_id), Reason.NO_SOURCE
    for model in (CardVersion, *models):
        kind, link = ("card", "card") if model is CardVersion else (model.__name__.lower(), "id")
        doubtful = (Q(traced=True) & unnamed) | (Q(traced=False) & _untraced(model, start))
        rows = memory.rows(model).filter(theirs, doubtful)
        for row_id, traced in rows.values_list(link, "traced")[:most]:
            yield Item(kind, row_id), Reason.NO_SOURCE if traced else Reason.UNKNOWN_SOURCES


def notes_in_doubt(
    memory: Memory, footprint: Footprint, sources: Sources, most: int | None = None
) -> list[Item]:
    """Events with no session, such as a tool's note or a report on a task, amid a conversation."""
    if not (footprint.is_named and footprint.sessions):
        return []
    loose = memory.rows(Event).filter(
        footprint.wrote_meanwhile("recorded_at"),
        kind=Kind.EVENT,
        session_id="",
        user_id__in={"", *footprint.users},
    )
    if most:
        # This time has an index. It is the same unless the writer gave another.
        loose = loose.filter(footprint.wrote_meanwhile("occurred_at"))
    ids = loose.exclude(id__in=sources.event_ids).values_list("id", flat=True)[:most]
    return [Item("event", each) for each in ids]


def _untraced(model: Any, start: datetime | None) -> Q:
    """Version 0.1.0 kept no source for some first writes, and no true one for most later ones."""
    written, revised = "created_at", Q()
    if model is CardVersion:
        revised = Q(number__gt=1)
    elif hasattr(model, "updated_at"):
        written, revised = "updated_at", Q(updated_at__gt=F("created_at") + timedelta(seconds=1))
    return (_NO_SOURCE | revised) & (Q(**{f"{written}__gte": start}) if start else Q())
