"""The lists that REST, MCP and the dashboard all show."""

from django.db.models import Q, QuerySet

from awareness.core.errors import Invalid
from memories.events import timeline
from memories.events.filters import EventFilter
from memories.events.journal import entries_among
from memories.knowledge import card_queries, graph, pages, reviews
from memories.models import Card, Entity, Event, Kind, Memory, Review

MOST_RULES = 30
RULES_PER_TYPE = 8
# The categories of card that make each type of rule.
_RULE_TYPES = {
    "preference": card_queries.PERSONAL[:2],
    "architecture": ("decision",),
    "pitfall": ("pitfall",),
    "workflow": ("workflow",),
    "solution": ("problem_solution",),
    "knowledge": ("key_point", "insight"),
    "context": card_queries.PERSONAL[2:],
}


def list_events(
    memory: Memory, chosen: EventFilter, *, limit: int, offset: int, oldest_first: bool = False
) -> tuple[list[Event], int]:
    found = timeline.list_events(
        memory, chosen, limit=limit, offset=offset, oldest_first=oldest_first
    )
    return found, timeline.count_events(memory, chosen)


def journal(
    memory: Memory, chosen: EventFilter, topic: str, *, limit: int, offset: int
) -> tuple[list[Event], int]:
    """The newest first."""
    return list_events(memory, entries_among(chosen, topic), limit=limit, offset=offset)


def turns_around(memory: Memory, event_id: str, each_side: int) -> list[Event]:
    if not event_id:
        raise Invalid("id: required. Give the id of a hit.")
    return timeline.around(memory, timeline.get_event(memory, event_id), each_side)


def pages_in(memory: Memory, folder: str, user_id: str = "") -> QuerySet[Card]:
    """With no folder, every page."""
    every = pages.all_pages(memory, user_id)
    return every.filter(key__startswith=f"{folder.casefold()}/") if folder else every


def entities(
    memory: Memory, part_of_name: str, entity_type: str, user_id: str = ""
) -> QuerySet[Entity]:
    found = graph.entities(memory, user_id).filter(folded_name__contains=graph.fold(part_of_name))
    found = found.filter(entity_type__iexact=entity_type) if entity_type else found
    return found.order_by("folded_name")


def reviews_with_cards(memory: Memory, user_id: str = "") -> QuerySet[Review]:
    doubts = reviews.open_reviews(memory)
    if user_id:
        theirs = card_queries.cards_for(memory, user_id)
        doubts = doubts.filter(Q(other=None) | Q(other__in=theirs), card__in=theirs)
    return doubts.select_related("card", "other")


def reviews_of(memory: Memory, card: Card) -> QuerySet[Review]:
    return reviews_with_cards(memory).filter(Q(card=card) | Q(other=card))


def rules(memory: Memory, user_id: str) -> list[tuple[str, Card]]:
    """The most salient cards, each with its type of rule, and grouped by that."""
    cards = (
        card_queries.cards_for(memory, user_id)
        .filter(kind=Kind.CARD)
        .exclude(key__in=card_queries.SECTIONS)
    )
    best = cards.order_by("-pinned", *card_queries.MOST_SALIENT)
    typed = [
        (rule_type, card)
        for rule_type, categories in _RULE_TYPES.items()
        for card in best.filter(category__in=categories)[:RULES_PER_TYPE]
    ]
    kept = sorted(typed, key=lambda each: (not each[1].pinned, -each[1].salience))[:MOST_RULES]
    return sorted(kept, key=typed.index)
