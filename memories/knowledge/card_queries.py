"""Read cards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller
from awareness.core import sql
from awareness.core.errors import NotFound
from awareness.core.ids import parse_id
from awareness.core.paging import page
from awareness.core.tenancy import Row
from billing import metering
from memories.events.filters import EventFilter, unexpired
from memories.handle import IN_MEMORY, OF_USER
from memories.models import Card, CardVersion, Kind, Memory, Review
from memories.models.events import CARD_KINDS as CARD_KINDS
from memories.search.recall import Query, recall

TECHNICAL = ("decision", "problem_solution", "workflow", "key_point", "pitfall", "insight")
PERSONAL = (
    "personal_preference",
    "activity_preference",
    "important_detail",
    "plan_intention",
    "health_info",
    "career_info",
    "custom_misc",
)
PREFERENCES = PERSONAL[:2]
# The keys of the state sections, in the order in which they are shown.
SECTIONS = ("identity", "human", "today", "workspace")
CURRENT_FIRST = ("-effective_at", "-number")
MOST_SALIENT = ("-salience", "-id")
# Beside a card's own statuses, a filter takes this one and "all".
EXPIRED = "expired"
# Those under which there are cards that search does not find.
NOT_INDEXED = (EXPIRED, *Card.RETIRED, "all")
# A hook recalls before every prompt, so uses closer together than this count once.
USE_PRECISION = timedelta(hours=1)
_MOST_MATCHES = 100
_LEAST_SCORE = 0.3

# `cards_for`, to follow FROM in plain SQL. It takes `user_id`.
CARDS_FOR = f"""memories_card
WHERE {IN_MEMORY} AND live AND {OF_USER}
  AND (expires_at IS NULL OR expires_at > statement_timestamp())
  AND (%(user_id)s::text = '' OR user_id IN (%(user_id)s::text, ''))"""
# A column beside those of `CARDS_FOR`. The OFFSET keeps it a look-up for each card.
IS_DISPUTED = f"""EXISTS (
    SELECT FROM memories_review r
    WHERE r.workspace_id = %(workspace)s AND r.card_id = memories_card.id AND NOT r.dismissed
      AND r.reason = '{Review.Reason.CONTRADICTION}'
      AND EXISTS (SELECT FROM {CARDS_FOR} AND id = r.other_id OFFSET 0)
    OFFSET 0
) AS is_disputed"""
# `Card.is_settled_risk` in SQL.
SETTLED_RISK = f"""(kind = '{Kind.RISK}' AND status IN ('{"', '".join(Card.SETTLED)}'))"""

# A card that is locked is being changed, and a recall must not wait for that.
_COUNT_USE = """
UPDATE memories_card SET use_count = use_count + 1, last_used_at = %(now)s
WHERE workspace_id = %(workspace)s AND id = ANY(ARRAY(
    SELECT id FROM memories_card WHERE workspace_id = %(workspace)s AND id = ANY(%(cards)s::uuid[])
      AND (last_used_at IS NULL OR last_used_at <= %(since)s)
    FOR NO KEY UPDATE SKIP LOCKED
))
"""


@dataclass(frozen=True)
class CardFilter:
    kind: str = Kind.CARD
    # With none, the cards that hold now. "all" adds the retired and the expired.
    status: str = ""
    category: str = ""
    level: str = ""
    key: str = ""
    user_id: str = ""
    pinned: bool | None = None
    query: str = ""
    by_salience: bool = False


def all_cards(memory: Memory) -> QuerySet[Card]:
    return memory.rows(Card)


def current_cards(memory: Memory) -> QuerySet[Card]:
    return all_cards(memory).filter(unexpired(), live=True)


def cards_for(memory: Memory, user_id: str) -> QuerySet[Card]:
    """One user's current cards with those that name nobody; or everyone's."""
    cards = current_cards(memory)
    return cards.filter(user_id__in=[user_id, ""]) if user_id else cards


def open_risks(cards: QuerySet[Card]) -> QuerySet[Card]:
    return cards.filter(kind=Kind.RISK).exclude(status__in=Card.SETTLED)


def get_card(memory: Memory, card_id: object) -> Card:
    if card := all_cards(memory).filter(id=parse_id(card_id)).first():
        return card
    raise NotFound("No such card in this memory. It may have been deleted.")


def history(card: Card) -> QuerySet[CardVersion]:
    """The current version first."""
    versions = card.home.rows(CardVersion).filter(card=card)
    return versions.order_by(*CURRENT_FIRST)


def get_version(memory: Memory, card: Card, id_or_number: str) -> CardVersion:
    is_number = id_or_number.isdecimal() and len(id_or_number) < 10
    named = Q(number=int(id_or_number)) if is_number else Q(id=parse_id(id_or_number))
    if version := memory.rows(CardVersion).filter(named, card=card).first():
        return version
    raise NotFound("No such version of this card. It may have been deleted.")


def replaced_by(card: Card) -> QuerySet[Card]:
    """The cards whose place this one took, the latest first."""
    return all_cards(card.home).filter(superseded_by=card).order_by("-updated_at", "-id")


def list_cards(
    caller: Caller, memory: Memory, chosen: CardFilter, *, limit: int, offset: int = 0
) -> tuple[Iterable[Card], int]:
    """A page, the best match, the most salient or the newest first, and the total."""
    found, window = matching_cards(caller, memory, chosen), slice(offset, offset + limit)
    return (found[window], len(found)) if isinstance(found, list) else page(found, window)


def matching_cards(
    caller: Caller, memory: Memory, chosen: CardFilter
) -> QuerySet[Card] | list[Card]:
    """In order, and not yet read unless it took a search."""
    cards = _with_status(memory, chosen).filter(kind=chosen.kind)
    conditions = {
        "category": chosen.category,
        "details__level": chosen.level,
        "key": chosen.key,
        "user_id": chosen.user_id,
        "pinned": chosen.pinned,
    }
    cards = cards.filter(**{name: x for name, x in conditions.items() if x not in ("", None)})
    if chosen.query and chosen.status not in NOT_INDEXED:
        labels = {"event_type": chosen.category, "user_id": chosen.user_id}
        among = EventFilter(kinds=[chosen.kind], matches=[(k, [x]) for k, x in labels.items() if x])
        return search(caller, memory, cards, chosen.query, among)
    if chosen.query:
        cards = cards.filter(Q(title__icontains=chosen.query) | Q(summary__icontains=chosen.query))
    order = MOST_SALIENT if chosen.by_salience else ("-updated_at", "-id")
    return cards.order_by(*order)


def search(
    caller: Caller, memory: Memory, rows: QuerySet[Row], text: str, among: EventFilter
) -> list[Row]:
    """A list shows no scores, so weak matches are left out of it."""
    with metering.charged_recall(caller, memory.id, unlisted=memory.is_personal):
        hits = recall(memory, Query(text, _MOST_MATCHES, chosen=among)).hits
    return in_order(rows, [hit.event.id for hit in hits if (hit.score or 0) >= _LEAST_SCORE])


def in_order(rows: QuerySet[Row], ids: Sequence[UUID]) -> list[Row]:
    found: dict[UUID, Row] = rows.in_bulk(ids)
    return [found[each] for each in ids if each in found]


def count_use(memory: Memory, card_ids: Sequence[UUID]) -> None:
    if card_ids:
        now = timezone.now()
        memory.run(_COUNT_USE, cards=sql.array(card_ids), now=now, since=now - USE_PRECISION)


def _with_status(memory: Memory, chosen: CardFilter) -> QuerySet[Card]:
    if chosen.status == "all":
        return all_cards(memory)
    if chosen.status == EXPIRED:
        return all_cards(memory).filter(expires_at__lte=timezone.now())
    if chosen.status in Card.RETIRED:
        return all_cards(memory).filter(status=chosen.status)
    if chosen.status == Card.Status.ACTIVE and chosen.kind == Kind.RISK:
        return open_risks(current_cards(memory))
    if chosen.status in ("", Card.Status.ACTIVE):
        return current_cards(memory)
    return current_cards(memory).filter(status=chosen.status)
