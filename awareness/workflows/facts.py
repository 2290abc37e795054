"""Cards as plain facts: found by an id or by their words, revised, and softly forgotten."""

from dataclasses import replace

from django.db.models import Q

from awareness.accounts.callers import Right
from awareness.core.errors import NotFound
from awareness.core.ids import parse_id
from awareness.workflows.documents import cards_from
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, cards
from memories.knowledge.cards import Draft
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.models import Card, CardVersion, Event, Memory
from memories.search.index import passages

FORGET_REASON = "forget_reason"


def no_such_fact() -> NotFound:
    return NotFound("No memory here has that id or that exact content. Search to find its id.")


def find_fact(memory: Memory, fact_id: str, text: str = "") -> Card | None:
    """The id of an earlier version leads to the card as it stands now."""
    current, named = card_queries.current_cards(memory), parse_id(fact_id)
    if not fact_id:
        return current.filter(summary=text.strip()).order_by("id").last()
    versions = memory.rows(CardVersion).filter(id=named)
    return current.filter(Q(id=named) | Q(id__in=versions.values("card"))).first()


def revise(writer: KnowledgeWriter, card: Card, draft: Draft) -> Card:
    """The new version keeps the source, so that it is deleted with its document."""
    origin = Origin(card.session_id, card.user_id, source_event_id=card.source_event_id)
    return cards.save_card(writer, replace(draft, updates=str(card.id)), origin)[0]


def forget_softly(
    writer: KnowledgeWriter, fact_id: str, text: str = "", reason: str = ""
) -> Card | Event:
    """A card is archived, with any that say the same. An event is withdrawn from search."""
    memory = writer.memory
    if card := find_fact(memory, fact_id, text):
        same = {name: getattr(card, name) for name in ("summary", "title", "user_id")}
        for twin in card_queries.current_cards(memory).filter(**same):
            cards.archive(writer, twin, {FORGET_REASON: reason} if reason else {})
        return card
    events = EventFilter(ids=[fact_id]).apply(memory).filter(indexed=True)
    if (event := events.first()) is None:
        raise no_such_fact()
    writer.caller.require(Right.DELETE)
    for drawn in cards_from(memory, events).filter(live=True):
        cards.archive(writer, drawn, {})
    passages.remove_passages(memory, [event.id])
    events.update(indexed=False)
    return event
