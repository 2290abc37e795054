"""What the worker does for knowledge: score new cards, and tidy each memory once a night.

Neither is a `sweep`, whose step is one transaction: scoring waits for the model, and tidying lets
go of the memory's lock between its parts.
"""

import logging
import time
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import Q
from django.utils import timezone

from awareness.core.errors import NotFound
from memories.embedding import loader
from memories.embedding.base import Embedder, EmbedderDown
from memories.knowledge import card_queries, cards, reviews, skills
from memories.models import Card, Memory, Passage, Review, Vector
from memories.sweeping import Busy, impatient_transaction

logger = logging.getLogger(__name__)

NIGHT_HOUR_UTC = 3
STALE_AFTER = timedelta(days=90)
STALE_BELOW = 0.3
MOST_STALE = 10
SHIFT_SECONDS = 2
_CARDS_PER_TURN = 20
_CARDS_PER_STEP = 500


def score_new_cards() -> bool:
    """Return whether to come back at once. Memories take turns, so none waits on another."""
    embedder, deadline = loader.current(), time.monotonic() + SHIFT_SECONDS
    unscored = Card.across_tenants.filter(live=True, scored_at=None)
    more = False
    for memory in Memory.across_tenants.filter(id__in=unscored.values("memory")).order_by("?"):
        if embedder and _cards_await_vectors(memory):
            continue
        turn = unscored.filter(memory=memory).order_by("-id")[:_CARDS_PER_TURN]
        for card in turn:
            try:
                _score(memory, card, embedder)
            except EmbedderDown:
                return False
            except (Busy, NotFound):
                break
            if time.monotonic() > deadline:
                return True
        more |= len(turn) == _CARDS_PER_TURN
    return more


def _score(memory: Memory, card: Card, embedder: Embedder | None) -> None:
    try:
        reviews.score(memory, card, embedder)
    except ValueError:
        # The model refuses this text, which leaves its words to judge it by.
        reviews.score(memory, card, None)


def tend_where_due() -> None:
    """A server that was off at night catches up when it is next on."""
    now = timezone.now()
    night = now.replace(hour=NIGHT_HOUR_UTC, minute=0, second=0, microsecond=0)
    due = Memory.across_tenants.filter(tended_at__lt=night - timedelta(days=night > now))
    for memory in due.all():
        # Taken first, so that two workers never both tend it.
        if due.filter(id=memory.id).update(tended_at=now):
            try:
                tend(memory, now)
            except Busy:
                Memory.across_tenants.filter(id=memory.id).update(tended_at=memory.tended_at)
            except Exception:
                logger.exception("The upkeep of memory %s failed.", memory.id)


def tend(memory: Memory, now: datetime) -> None:
    dropped = Q(status=Card.Status.DROPPED, updated_at__lt=now - cards.DROPPED_KEPT_FOR)
    with impatient_transaction():
        memory.lock()
        over = card_queries.all_cards(memory).filter(dropped | Q(expires_at__lte=now))
        cards.delete_cards(memory, list(over))
        skills.decay(memory, now)
    ids = iter(card_queries.current_cards(memory).values_list("id", flat=True))
    while step := list(islice(ids, _CARDS_PER_STEP)):
        with impatient_transaction():
            memory.lock()
            reviews.reweigh(memory, list(card_queries.all_cards(memory).filter(id__in=step)))
    _list_stale(memory, now)


@impatient_transaction()
def _list_stale(memory: Memory, now: datetime) -> None:
    memory.lock()
    unused = card_queries.current_cards(memory).exclude(last_used_at__gt=now - STALE_AFTER)
    stale = unused.filter(
        effective_at__lt=now - STALE_AFTER, salience__lt=STALE_BELOW, pinned=False
    )
    raised = memory.rows(Review).filter(other=None)
    listed = raised.filter(dismissed=False, reason=Review.Reason.STALE)
    listed.exclude(card__in=stale).delete()
    room = max(MOST_STALE - listed.count(), 0)
    raised.bulk_create(
        Review(workspace_id=memory.workspace_id, memory=memory, card=card, reason="stale")
        for card in stale.exclude(id__in=raised.values("card")).order_by("salience")[:room]
    )


def _cards_await_vectors(memory: Memory) -> bool:
    """Not counting those that the model has already failed on."""
    waiting = memory.rows(Vector).filter(model="", refusal="", attempts__lt=2)
    of_cards = memory.rows(Passage).filter(event__in=memory.rows(Card).values("id"))
    return waiting.filter(passage__in=of_cards).exists()
