"""What the server has to say about a write, once that is committed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from awareness.accounts.callers import Caller
from memories.events import timeline
from memories.events.filters import EventFilter
from memories.events.recording import NewEvent
from memories.knowledge import card_queries, extraction, reviews, signals
from memories.knowledge.likeness import TopicCheck
from memories.knowledge.reviews import Comparison
from memories.knowledge.signals import Signal
from memories.models import Card, Event, Memory, Review, Scope
from squads.board import queries as board
from squads.models import Task

# The writer is waiting. The worker compares the rest, and puts its doubts on the review list.
CARDS_COMPARED = 10
# More events than this at once are a transcript, not something that is happening now.
EVENTS_WATCHED = 4


@dataclass(frozen=True)
class Advice:
    comparisons: list[Comparison] = field(default_factory=list)
    signals: list[Signal] = field(default_factory=list)
    cards_for_a_skill: list[Card] = field(default_factory=list)


@dataclass(frozen=True)
class Unprocessed:
    events: list[Event]
    known_cards: list[Card]
    open_tasks: list[Task]


def watch(memory: Memory, events: Sequence[NewEvent]) -> TopicCheck | None:
    if not (0 < len(events) <= EVENTS_WATCHED and events[-1].scope == Scope.TIMELINE):
        return None
    text = "\n".join(event.content[:1000] for event in reversed(events))
    return signals.watch(memory, text, user_id=events[-1].user_id)


def advise(
    caller: Caller,
    memory: Memory,
    written: Sequence[NewEvent],
    card_ids: Sequence[UUID],
    check: TopicCheck | None = None,
) -> Advice:
    first = card_ids[:CARDS_COMPARED]
    changed = card_queries.in_order(card_queries.current_cards(memory), first) if first else []
    comparisons = [reviews.compare(memory, card) for card in changed]
    raised = [
        Signal("contradiction", other)
        for found in comparisons
        for reason, other in found.doubts
        if reason == Review.Reason.CONTRADICTION
    ]
    if check:
        raised += signals.raised_by(check, own=card_ids)
    listener = (caller.key_id, written[-1].session_id if written else "")
    return Advice(
        comparisons,
        signals.unheard(raised, listener) if raised else [],
        signals.cards_for_a_skill(memory, comparisons),
    )


def due_for_extraction(
    memory: Memory, written: dict[str, NewEvent], *, with_material: bool
) -> Unprocessed | None:
    """`written` has the new events by id. The session of the last is the one that is looked at."""
    if not written:
        return None
    last = [*written.values()][-1]
    fresh = [
        event_id
        for event_id, event in written.items()
        if (event.session_id, event.user_id) == (last.session_id, last.user_id)
        and event.scope == Scope.TIMELINE
        and event.event_type not in extraction.MECHANICAL
    ]
    if not (due := extraction.gather(memory, last.session_id, last.user_id, fresh)):
        return None
    if not with_material:
        return Unprocessed([], [], [])
    newest = timeline.list_events(memory, EventFilter(ids=due), limit=12, whole_bytes=0)
    known = card_queries.cards_for(memory, last.user_id).order_by("-updated_at").filter(kind="card")
    tasks = board.unfinished(memory, last.user_id)
    return Unprocessed(newest[::-1], list(known[:5]), list(tasks[:5]))
