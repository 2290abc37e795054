"""One way to choose events, shared by search, listing and deletion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import F, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat
from django.db.models.lookups import Contains
from django.utils import timezone

from awareness.core import sql
from awareness.core.ids import parse_id
from memories.events import paths
from memories.handle import IN_MEMORY
from memories.models import Event, Kind, Memory, Scope

# Fields of an event that can be matched by name. Any other name is looked for in its metadata.
COLUMNS = frozenset(
    {"actor", "agent_role", "event_type", "external_id", "scope", "session_id", "source", "user_id"}
)
_LABELS = ("scope", "agent_role", "user_id")
_MOST_PATHS = 300
_EVERY_EVENT = f"""
SELECT * FROM memories_event
WHERE {IN_MEMORY} AND kind = '{Kind.EVENT}'
"""


@dataclass(frozen=True)
class EventFilter:
    """An event must meet every condition that is given."""

    ids: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    # It has all of these tags.
    tags: Sequence[str] = ()
    # Under each name it has one of the values.
    matches: Sequence[tuple[str, Sequence[Any]]] = ()
    # One of its files is this one, or is in this folder.
    file: str = ""
    excluded_sources: Sequence[str] = ()
    kinds: Sequence[str] = ()
    # Any further condition.
    where: Q | None = None
    # Whether the tag "docs" stands for "Docs" too. It never does in a deletion.
    tags_in_any_case: bool = False

    def __bool__(self) -> bool:
        return any(x for name, x in vars(self).items() if name != "tags_in_any_case")

    @property
    def has_an_index(self) -> bool:
        """Whether what passes can be listed without reading the conversations that do not."""
        labels = (x for name, values in self.matches if name in _LABELS for x in values)
        is_labelled = (values := {*map(str, labels)}) and not values & {"", Scope.TIMELINE.value}
        return bool(self.file or self.tags or is_labelled)

    def within(self, memory: Memory) -> "EventFilter":
        """With the handle's end user as a condition, for code that treats no filter apart."""
        own = ("user_id", [memory.only_user_id])
        if not memory.only_user_id or own in self.matches:
            return self
        return replace(self, matches=(*self.matches, own))

    def apply(self, memory: Memory) -> QuerySet[Event]:
        """The recorded events that pass."""
        return self._passing(memory).filter(kind=Kind.EVENT)

    def searchable(self, memory: Memory) -> QuerySet[Event]:
        """Those, and the mirrors of current cards and skills."""
        events = self._passing(memory).filter(unexpired())
        # Named even when all are wanted, because the index on time starts with the kind.
        return events.filter(kind__in=self.kinds or Kind.values)

    def as_sql(self, memory: Memory) -> str:
        """`apply`, as a subquery. With no condition its text never varies, so its plan is kept."""
        return sql.subquery(self.apply(memory)) if self.within(memory) else _EVERY_EVENT

    def _passing(self, memory: Memory) -> QuerySet[Event]:
        events = memory.rows(Event)
        conditions: Mapping[str, Any] = {
            "id__in": [parse_id(each) for each in self.ids],
            "occurred_at__gte": self.since,
            "occurred_at__lt": self.until,
        }
        events = events.filter(**{lookup: value for lookup, value in conditions.items() if value})
        if self.where:
            events = events.filter(self.where)
        if self.file:
            events = _with_file_within(memory, events, self.file)
        if self.excluded_sources:
            events = events.exclude(source__in=self.excluded_sources)
        if self.tags:
            # The first condition is the index's.
            events = events.exclude(tags=[]).filter(self._tagged("contains", self.tags))
        for name, values in self.matches:
            is_tags = name == "tags"
            events = events.filter(
                self._tagged("overlap", values) if is_tags else _match(name, values)
            )
        return events

    def _tagged(self, lookup: str, tags: Sequence[Any]) -> Q:
        if self.tags_in_any_case:
            return Q(**{f"tags__lower__{lookup}": [str(tag).lower() for tag in tags]})
        return Q(**{f"tags__{lookup}": [str(tag) for tag in tags]})


def unexpired() -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=timezone.now())


def with_files(events: QuerySet[Event], names: Sequence[str]) -> QuerySet[Event]:
    # The first condition is the index's.
    return events.exclude(files=[]).filter(files__overlap=names)


def _with_file_within(memory: Memory, events: QuerySet[Event], path: str) -> QuerySet[Event]:
    """By the index, unless it is a large folder, whose files it takes too long to compare with."""
    names = list(paths.within(memory, path).values_list("path", flat=True)[: _MOST_PATHS + 1])
    if len(names) <= _MOST_PATHS:
        return with_files(events, names or [path])
    # No path holds a line break, so that can stand between them.
    listed = Func(F("files"), Value("/\n"), function="array_to_string", output_field=TextField())
    joined = Concat(Value("\n"), listed, Value("/"), output_field=TextField())
    return events.filter(Contains(joined, f"\n{path}/"))


def _match(name: str, values: Sequence[Any]) -> Q:
    if name in COLUMNS:
        return Q(**{f"{name}__in": [str(value) for value in values]})
    # The name goes inside the JSON, where it cannot be read as a lookup.
    options = [Q(metadata__contains={name: form}) for value in values for form in (value, [value])]
    return reduce(or_, options, Q(pk__in=[]))
