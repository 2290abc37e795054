"""Compare each card with its neighbours, and keep the short list of doubts that this raises."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller
from awareness.core.errors import NotFound
from awareness.core.ids import parse_id
from memories.embedding.base import Embedder
from memories.knowledge import card_queries, citations, likeness, salience
from memories.knowledge.likeness import Neighbour
from memories.knowledge.origin import lock_for_change
from memories.models import Card, Memory, Review
from memories.sweeping import Busy, impatient_transaction

# Closeness at which a card is wholly new, and at which it adds nothing.
_NOVELTY_RANGE = (0.7, 1.7)
SALIENCE_FIELDS = ("salience", "salience_parts")


@dataclass(frozen=True)
class Comparison:
    card: Card
    neighbours: list[Neighbour]
    doubts: list[tuple[str, Card]]
    # False if the memory stayed locked. The worker then compares the card again.
    is_noted: bool = True


def compare(memory: Memory, card: Card) -> Comparison:
    """Find the card's neighbours, and put any doubt on the review list."""
    near = likeness.neighbours(memory, card.text, user_id=card.user_id, besides=card.id)
    doubts = [(reason, each.card) for each in near if (reason := likeness.doubt(card, each))][:3]
    try:
        if doubts:
            _note(memory, card, doubts)
    except Busy:
        return Comparison(card, near, doubts, is_noted=False)
    return Comparison(card, near, doubts)


def score(memory: Memory, card: Card, embedder: Embedder | None) -> None:
    """Raises Busy."""
    found = compare(memory, card)
    if not found.is_noted:
        raise Busy
    # A correction is close to what it corrects, and is news all the same.
    corrected = [other for reason, other in found.doubts if reason == Review.Reason.CONTRADICTION]
    older = [x for x in found.neighbours if _age(x.card) < _age(card) and x.card not in corrected]
    novelty = float(np.interp(older[0].closeness, _NOVELTY_RANGE, (1, 0))) if older else 1
    why = f"close to the older card {older[0].card.id}" if novelty < 1 else "like no older card"
    salience.judge(card, novelty, why, embedder)
    weigh(memory, [card])
    # Unless it was edited meanwhile, in which case it is due again.
    card_queries.all_cards(memory).filter(id=card.id, version=card.version).update(
        **{name: getattr(card, name) for name in (*SALIENCE_FIELDS, "scored_at")}
    )


def weigh(memory: Memory, cards: Sequence[Card]) -> None:
    disputed = set(disputes(memory).filter(card__in=cards).values_list("card", flat=True))
    for card in cards:
        salience.weigh(card, timezone.now(), disputed=card.id in disputed)


def open_reviews(memory: Memory) -> QuerySet[Review]:
    """Changed code, contradictions, duplicates, then stale cards. Retiring a card settles one."""
    reviews = memory.rows(Review).filter(_stands(memory, "card"), dismissed=False)
    return reviews.filter(Q(other=None) | _stands(memory, "other")).order_by("reason", "-id")


def _stands(memory: Memory, side: str) -> Q:
    """By a join, so that a page of reviews reads only its own cards."""
    own = {f"{side}__user_id": memory.only_user_id} if memory.only_user_id else {}
    unexpired = Q((f"{side}__expires_at", None)) | Q((f"{side}__expires_at__gt", timezone.now()))
    return Q((f"{side}__live", True), unexpired, **own)


def get_review(memory: Memory, review_id: object) -> Review:
    named = open_reviews(memory).filter(id=parse_id(review_id))
    if review := named.select_related("card", "other").first():
        return review
    raise NotFound("No such review in this memory. It may have been settled.")


def disputes(memory: Memory) -> QuerySet[Review]:
    return open_reviews(memory).filter(reason=Review.Reason.CONTRADICTION)


def with_disputes(memory: Memory, cards: QuerySet[Card]) -> QuerySet[Card]:
    """Sets each card's `is_disputed`."""
    return cards.annotate(is_disputed=Exists(disputes(memory).filter(card=OuterRef("id"))))


@transaction.atomic
def dismiss(caller: Caller, memory: Memory, review_id: object) -> None:
    """The cards are right as they are."""
    lock_for_change(caller, memory)
    review = get_review(memory, review_id)
    if review.reason == Review.Reason.CITATION:
        citations.confirm(memory, review.card)
        return
    review.dismissed = True
    review.save(update_fields=["dismissed"])
    reweigh(memory, [review.card])


def reweigh(memory: Memory, cards: Sequence[Card]) -> None:
    weigh(memory, cards)
    card_queries.all_cards(memory).bulk_update(cards, SALIENCE_FIELDS)


@impatient_transaction()
def _note(memory: Memory, card: Card, doubts: list[tuple[str, Card]]) -> None:
    memory.lock()
    now = card_queries.current_cards(memory).in_bulk([card.id, *(other.id for _, other in doubts)])
    for reason, other in doubts:
        if all(x.id in now and now[x.id].version == x.version for x in (card, other)):
            older, newer = sorted((now[card.id], now[other.id]), key=_age)
            memory.rows(Review).get_or_create(
                workspace_id=memory.workspace_id,
                memory=memory,
                card=older,
                other=newer,
                defaults={"reason": reason},
            )
            reweigh(memory, [older])


def _age(card: Card) -> tuple[object, ...]:
    return card.effective_at, card.id
