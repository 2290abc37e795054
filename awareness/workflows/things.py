"""Say in words what an id stands for, whatever kind of thing it is."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Left

from awareness.core.text import clip, one_spaced, opens_with
from memories.models import Card, Entity, Event, Kind, Memory, Relation, Skill
from memories.models.events import CHECKPOINT, HOST_SUMMARY, PAGE
from squads.models import Schedule, Task

# Of a longer text, only this much is loaded.
START_CHARS = 2000
_NAME_CHARS = 160
_NOUNS_OF_EVENTS = {
    CHECKPOINT: "checkpoint",
    HOST_SUMMARY: "host's summary",
    "user": "prompt",
    "assistant": "answer",
}


@dataclass(frozen=True)
class Thing:
    # As in a deletion's report: card, event, skill, task, schedule, entity or relation.
    type: str
    row: Any
    # What people call it, such as risk or prompt.
    noun: str
    words: str

    @property
    def id(self) -> UUID:
        return UUID(str(self.row.id))

    @property
    def name(self) -> str:
        return clip(one_spaced(self.words), _NAME_CHARS)


def look_up(memory: Memory, ids: Collection[UUID]) -> dict[UUID, Thing]:
    """Those that exist. A card's `summary` and an event's `content` hold only their starts."""
    found: dict[UUID, Thing] = {}
    for read in (_cards, _events, _skills, _tasks, _schedules, _entities, _relations):
        if missing := set(ids) - found.keys():
            found |= {thing.id: thing for thing in read(memory, missing)}
    return found


def of_event(event: Event) -> Thing:
    noun = _NOUNS_OF_EVENTS.get(event.event_type) or _NOUNS_OF_EVENTS.get(event.actor, "event")
    words = event.content
    if not opens_with(words, event.title):
        words = f"{event.title}: {words}"
    return Thing("event", event, "journal entry" if "topic" in event.metadata else noun, words)


def _shortened(rows: QuerySet[Any], column: str) -> Iterator[Any]:
    for row in rows.defer(column).annotate(start=Left(column, START_CHARS)):
        setattr(row, column, row.start)
        yield row


def _cards(memory: Memory, ids: set[UUID]) -> Iterator[Thing]:
    for card in _shortened(memory.rows(Card).filter(id__in=ids), "summary"):
        yield Thing("card", card, PAGE if card.category == PAGE else card.kind, card.text)


def _events(memory: Memory, ids: set[UUID]) -> Iterator[Thing]:
    # The kind is looked at here, so that the query has only the ids' index to choose.
    for event in _shortened(memory.rows(Event).filter(id__in=ids), "content"):
        if event.kind == Kind.EVENT:
            yield of_event(event)


def _skills(memory: Memory, ids: set[UUID]) -> Iterator[Thing]:
    for skill in memory.rows(Skill).filter(id__in=ids):
        yield Thing("skill", skill, "skill", f"{skill.name}: {skill.summary}".removesuffix(": "))


def _tasks(memory: Memory, ids: set[UUID]) -> Iterator[Thing]:
    for task in memory.rows(Task).filter(id__in=ids).only("title", "status", "finished_at"):
        yield Thing("task", task, "task", task.title)


def _schedules(memory: Memory, ids: set[UUID]) -> Iterator[Thing]:
    for schedule in memory.rows(Schedule).filter(id__in=ids).only("title"):
        yield Thing("schedule", schedule, "schedule", schedule.title)


def _entities(memory: Memory, ids: set[UUID]) -> Iterator[Thing]:
    for entity in memory.rows(Entity).filter(id__in=ids):
        yield Thing("entity", entity, "entity", entity.name)


def _relations(memory: Memory, ids: set[UUID]) -> Iterator[Thing]:
    for each in memory.rows(Relation).filter(id__in=ids).select_related("source", "target"):
        words = f"{each.source.name} {each.predicate.replace('_', ' ')} {each.target.name}"
        yield Thing("relation", each, "relation", words)
