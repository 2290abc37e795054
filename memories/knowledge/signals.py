"""What a writer should know about what it has just written.

Clients make the model answer every signal, so a false one costs more than a missed one.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from awareness.core.ids import digest
from awareness.core.redis import RedisDown, redis_client
from memories.knowledge import card_queries, likeness, reviews, skills
from memories.knowledge.likeness import TopicCheck
from memories.knowledge.reviews import Comparison
from memories.models import Card, Memory

MOST_SIGNALS = 3
# As long as clients keep showing one.
QUIET_SECONDS = 30 * 60
_WATCHED = {"pitfall": "guard", "decision": "related_decision"}
_PROCEDURAL = ("workflow", "decision", "problem_solution")
_CARDS_FOR_A_SKILL = 3


@dataclass(frozen=True)
class Signal:
    type: str
    card: Card


def watch(memory: Memory, text: str, *, user_id: str) -> TopicCheck:
    return TopicCheck(memory, text, user_id=user_id, categories=_WATCHED)


def raised_by(check: TopicCheck, *, own: Sequence[UUID]) -> list[Signal]:
    """`own` are the cards that came with the text, which are no news to its writer."""
    signals = []
    for near in check.on_the_same_topic():
        if near.card.id not in own:
            kind = _WATCHED[near.card.category]
            disputed = kind == "related_decision" and likeness.contradicts(check.text, near)
            signals.append(Signal("contradiction" if disputed else kind, near.card))
    return signals


def standing(memory: Memory, user_id: str) -> list[Signal]:
    """With no text to go by: unsettled contradictions, and the weightiest pitfalls."""
    cards = card_queries.cards_for(memory, user_id).order_by(*card_queries.MOST_SALIENT)
    disputed = cards.filter(id__in=reviews.disputes(memory).values("card"))
    return [
        *(Signal("contradiction", card) for card in disputed[:MOST_SIGNALS]),
        *(Signal("guard", card) for card in cards.filter(category="pitfall")[:MOST_SIGNALS]),
    ]


def unheard(signals: Sequence[Signal], listener: object) -> list[Signal]:
    """At most one for each card, and none that this listener was given a short while ago."""
    distinct = list({each.card.id: each for each in reversed(signals)}.values())[::-1]
    distinct = sorted(distinct, key=lambda each: each.type)[:MOST_SIGNALS]
    with contextlib.suppress(RedisDown), redis_client() as redis:
        return [
            each
            for each in distinct
            if redis.set(
                f"signal:{digest(listener, each.type, each.card.id)}", 1, nx=True, ex=QUIET_SECONDS
            )
        ]
    return distinct


def cards_for_a_skill(memory: Memory, comparisons: Sequence[Comparison]) -> list[Card]:
    """Several cards on one procedure, which no skill has been written from yet."""
    for found in comparisons:
        close = [x.card for x in found.neighbours if x.closeness >= 0.9 * likeness.SAME_TOPIC]
        group = [card for card in (found.card, *close) if card.category in _PROCEDURAL]
        if found.card in group and len(group) >= _CARDS_FOR_A_SKILL:
            ids = [card.id for card in group]
            if not skills.all_skills(memory).filter(source_card_ids__overlap=ids).exists():
                return group[:5]
    return []
