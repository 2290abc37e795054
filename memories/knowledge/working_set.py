"""What an agent is always told: the state sections, the flags and the pinned notes."""

from dataclasses import dataclass
from typing import Any

from awareness.core import sql
from memories.knowledge.card_queries import CARDS_FOR, IS_DISPUTED, SECTIONS, SETTLED_RISK
from memories.models import Card, Kind, Memory

SECTION_BYTES = 4000
PINNED_CHARS = 12_000
MOST_PINNED = 200
MOST_FLAGS = 20
FLAG_CHARS = 500

# Of the details, which can be long, only where in the code it was said.
_CARD = f"""{sql.columns(Card, without=["summary", "details", "metadata", "salience_parts"])},
jsonb_strip_nulls(jsonb_build_object(
    'citations', details->'citations', 'branch', details->'branch', 'commit', details->'commit'
)) AS details, {IS_DISPUTED}"""
_READ = f"""
(SELECT 0 AS part, {_CARD}, left(summary, {SECTION_BYTES + 1}) AS start, 0 AS chars, 0 AS total
 FROM {CARDS_FOR} AND key <> '' AND key = ANY(%(sections)s::text[]))
UNION ALL
(SELECT 1, {_CARD}, left(summary, {FLAG_CHARS + 1}), 0, count(*) OVER ()
 FROM {CARDS_FOR} AND kind = '{Kind.FLAG}' ORDER BY id DESC LIMIT {MOST_FLAGS})
UNION ALL
(SELECT 2, {_CARD}, '', length(summary), count(*) OVER ()
 FROM {CARDS_FOR} AND pinned AND key <> ALL(%(sections)s::text[]) AND kind <> '{Kind.FLAG}'
 AND NOT {SETTLED_RISK} ORDER BY id LIMIT {MOST_PINNED})
"""
_TEXTS = """
SELECT id, summary FROM memories_card
WHERE workspace_id = %(workspace)s AND id = ANY(%(cards)s::uuid[])
"""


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
    cards: list[Any] = memory.load(Card, _READ, user_id=user_id, sections=list(SECTIONS))
    keyed, flags, pinned = ([x for x in cards if x.part == part] for part in range(3))
    # A user's own section wins over the shared one. With no user, the shared one wins.
    sections = {x.key: x for x in sorted(keyed, key=lambda x: x.user_id, reverse=not user_id)}
    return WorkingSet(
        [_section(sections[key], sections[key].start) for key in SECTIONS if key in sections],
        [Note(x, x.start[:FLAG_CHARS], len(x.start) <= FLAG_CHARS) for x in flags[::-1]],
        _pinned_notes(memory, pinned),
        more_flags=flags[0].total - len(flags) if flags else 0,
        more_pinned=pinned[0].total - len(pinned) if pinned else 0,
    )


def note_of(memory: Memory, card: Card) -> Note | None:
    """How much of this card a session starts with. None if it is not even listed."""
    return next((x for x in working_set(memory, card.user_id).notes if x.card == card), None)


def _section(card: Card, start: str) -> Note:
    shown = start.encode()[:SECTION_BYTES].decode(errors="ignore")
    if shown == start:
        return Note(card, shown, whole=True)
    lines = shown.rpartition("\n")[0]
    return Note(card, lines if len(lines) > len(shown) / 2 else shown, whole=False)


def _pinned_notes(memory: Memory, pinned: list[Any]) -> list[Note]:
    """The oldest first. A note is shown whole or not at all, and a later one may still fit."""
    room, fitting = PINNED_CHARS, []
    for card in pinned:
        if card.chars <= room:
            room -= card.chars
            fitting.append(card.id)
    texts = dict(memory.run(_TEXTS, cards=sql.array(fitting))) if fitting else {}
    return [Note(card, texts.get(card.id), card.id in texts) for card in pinned]
