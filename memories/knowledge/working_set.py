"""What an agent is always told: the state sections, the flags and the pinned notes."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.functions import Left, Length

from memories.knowledge import card_queries
from memories.models import Card, Kind, Memory

SECTION_BYTES = 4000
PINNED_CHARS = 12_000
MOST_PINNED = 200
MOST_FLAGS = 20
FLAG_CHARS = 500


@dataclass(frozen=True)
class Note:
    """As much of a card as is shown. `text` is None where only its title is."""

    card: Card
    text: str | None
    whole: bool


@dataclass(frozen=True)
class WorkingSet:
    sections: list[Note]
    flags: list[Note]
    pinned: list[Note]
    # How many more there are than these lists hold.
    more_flags: int
    more_pinned: int

    @property
    def notes(self) -> list[Note]:
        return [*self.sections, *self.flags, *self.pinned]


def working_set(memory: Memory, user_id: str = "") -> WorkingSet:
    """In an order that only a change to these cards can alter, for the sake of prompt caches."""
    cards = card_queries.cards_for(memory, user_id).defer("summary", "details", "metadata")
    keyed = cards.filter(key__in=card_queries.SECTIONS).exclude(key="")
    # A user's own section wins over the shared one. With no user, the shared one wins.
    starts = keyed.annotate(start=Left("summary", SECTION_BYTES + 1))
    sections = {card.key: card for card in starts.order_by("user_id" if user_id else "-user_id")}
    flags = cards.filter(kind=Kind.FLAG).annotate(start=Left("summary", FLAG_CHARS + 1))
    newest_flags = list(flags.order_by("-id")[:MOST_FLAGS])
    pinned = (
        cards.filter(pinned=True).exclude(key__in=card_queries.SECTIONS).exclude(kind=Kind.FLAG)
    )
    notes = _pinned_notes(pinned)
    return WorkingSet(
        [
            _section(sections[key], sections[key].start)
            for key in card_queries.SECTIONS
            if key in sections
        ],
        [Note(x, x.start[:FLAG_CHARS], len(x.start) <= FLAG_CHARS) for x in newest_flags[::-1]],
        notes,
        more_flags=flags.count() - MOST_FLAGS if len(newest_flags) == MOST_FLAGS else 0,
        more_pinned=pinned.count() - MOST_PINNED if len(notes) == MOST_PINNED else 0,
    )


def _section(card: Card, start: str) -> Note:
    shown = start.encode()[:SECTION_BYTES].decode(errors="ignore")
    if shown == start:
        return Note(card, shown, whole=True)
    lines = shown.rpartition("\n")[0]
    return Note(card, lines if len(lines) > len(shown) / 2 else shown, whole=False)


def _pinned_notes(pinned: QuerySet[Card]) -> list[Note]:
    """The oldest first. A note is shown whole or not at all, and a later one may still fit."""
    listed = list(pinned.annotate(chars=Length("summary")).order_by("id")[:MOST_PINNED])
    room, fitting = PINNED_CHARS, []
    for card in listed:
        if card.chars <= room:
            room -= card.chars
            fitting.append(card.id)
    texts = dict(pinned.filter(id__in=fitting).values_list("id", "summary"))
    return [Note(card, texts.get(card.id), card.id in texts) for card in listed]
