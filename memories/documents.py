"""What deletion and import must know of the documents that `awareness/supermemory/` stores."""

from collections.abc import Sequence

from django.db.models import QuerySet

from memories.models import Card, CardVersion, Event, Memory

# A key of a card's details: why it was, or will be, forgotten.
FORGET_REASON = "forget_reason"


def spoken_for_by(memory: Memory, cards: Sequence[Card]) -> QuerySet[Event]:
    """The short documents that are searched only as these cards."""
    sources = memory.rows(CardVersion).filter(card__in=cards)
    unindexed = memory.rows(Event).filter(indexed=False)
    return unindexed.filter(id__in=sources.values("source_event_id"))
