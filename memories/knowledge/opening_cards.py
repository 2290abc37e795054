"""The cards with which a session starts, read in one statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from awareness.core import sql
from memories.knowledge.card_queries import CARDS_FOR, IS_DISPUTED, PERSONAL, SECTIONS, SETTLED_RISK
from memories.models import Card, Kind, Memory

MOST_PREFERENCES = 15
MOST_RISKS = 5

# Written out, or a kept plan would expect no card to pass, and sort them all to find the best.
_SECTIONS, _PERSONAL = (", ".join(map(sql.constant, each)) for each in (SECTIONS, PERSONAL))
_UNPINNED = f"{CARDS_FOR} AND kind = '{Kind.CARD}' AND NOT pinned AND key NOT IN ({_SECTIONS})"
_TECHNICAL = f"{_UNPINNED} AND category NOT IN ({_PERSONAL})"
_OPEN_RISKS = f"{CARDS_FOR} AND kind = '{Kind.RISK}' AND NOT {SETTLED_RISK}"
_MOST_SALIENT = "salience DESC, id DESC"
_GRAVEST = f"array_position('{{high,medium,low}}', details ->> 'level'), {_MOST_SALIENT}"
_SHOWN = f"{sql.columns(Card, without=['metadata', 'salience_parts'])}, {IS_DISPUTED}"

# Preferences are read by category, or Postgres would go through every card in search of a few.
# With `=` it would drop the category from the order, and might do that all the same.
_CHOOSE = f"""
(SELECT 'preferences' AS list, best.* FROM unnest(ARRAY[{_PERSONAL}]) wanted, LATERAL (
    SELECT {_SHOWN} FROM {_UNPINNED} AND category BETWEEN wanted AND wanted
    ORDER BY category, {_MOST_SALIENT} LIMIT {MOST_PREFERENCES}
 ) best ORDER BY {_MOST_SALIENT} LIMIT {MOST_PREFERENCES})
UNION ALL
(SELECT 'cards', {_SHOWN} FROM {_TECHNICAL} AND id = ANY(%(matching)s::uuid[])
 ORDER BY array_position(%(matching)s::uuid[], id))
UNION ALL
(SELECT 'cards', {_SHOWN} FROM {_TECHNICAL} ORDER BY {_MOST_SALIENT} LIMIT %(most_cards)s)
UNION ALL
(SELECT 'risks', {_SHOWN} FROM {_OPEN_RISKS} ORDER BY {_GRAVEST} LIMIT {MOST_RISKS})
"""
_COUNT = f"""
SELECT (SELECT count(*) FROM {CARDS_FOR} AND kind = '{Kind.CARD}'),
       (SELECT count(*) FROM {_OPEN_RISKS} AND details ->> 'level' = 'high')
"""


@dataclass(frozen=True)
class OpeningCards:
    preferences: list[Card]
    cards: list[Card]
    risks: list[Card]
    total_cards: int
    high_risks: int


def opening_cards(
    memory: Memory, user_id: str, *, most_cards: int, matching: Sequence[UUID]
) -> OpeningCards:
    """The working set is left out. Cards among `matching` come before the most salient."""
    chosen: list[Any] = memory.load(
        Card,
        _CHOOSE,
        user_id=user_id,
        matching=sql.array(matching),
        most_cards=most_cards,
    )

    def listed(name: str) -> list[Card]:
        return list(dict.fromkeys(card for card in chosen if card.list == name))

    counts = memory.run(_COUNT, user_id=user_id)[0]
    return OpeningCards(
        listed("preferences"), listed("cards")[:most_cards], listed("risks"), *counts
    )
