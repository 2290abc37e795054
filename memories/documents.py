"""What deletion and import must know of the documents that `awareness/supermemory/` stores."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from memories.models import Card, CardVersion, Event, Memory

# A key of a card's details: why it was, or will be, forgotten.
FORGET_REASON = "forget_reason"


def spoken_for_by(memory: Memory, cards: Sequence[Card]) -> QuerySet[Event]:
    """The short documents that are searched only as these cards."""
    sources = memory.rows(CardVersion).filter(card__in=cards)
    unindexed = memory.rows(Event).filter(indexed=False)
    return unindexed.filter(id__in=sources.values("source_event_id"))


def spoken_for_only_by(memory: Memory, version: CardVersion) -> list[UUID]:
    """The short document that is this version's text, unless another version came from it too."""
    others = memory.rows(CardVersion).filter(source_event_id=OuterRef("id")).exclude(id=version.id)
    source = memory.rows(Event).filter(id__in=[version.source_event_id], indexed=False)
    return list(source.filter(~Exists(others)).values_list("id", flat=True))
