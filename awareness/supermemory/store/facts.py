"""Cards as plain facts: found by an id or by their words, revised, and softly forgotten."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import OuterRef, Q, QuerySet, Subquery

from awareness.accounts.callers import Right
from awareness.core.errors import NotFound
from awareness.core.ids import parse_id
from awareness.supermemory.store.tags import Tags
from awareness.supermemory.store.writing import cards_from
from memories.documents import FORGET_REASON
from memories.events.filters import EventFilter, unexpired
from memories.knowledge import card_queries, cards
from memories.knowledge.cards import Draft
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.models import Card, CardVersion, Event, Memory
from memories.search.index import passages


@dataclass(frozen=True)
class Fact:
    """A card with its versions, the current one first. Each version is a memory with its own id."""

    card: Card
    versions: list[CardVersion]

    @property
    def id(self) -> str:
        return str(self.versions[0].id)

    @property
    def is_static(self) -> bool:
        card = self.card
        lasts = card.category in card_queries.PREFERENCES or card.key in card_queries.SECTIONS
        return card.pinned or lasts


def as_facts(found: Sequence[Card]) -> list[Fact]:
    if not found:
        return []
    versions = defaultdict(list)
    every = CardVersion.objects.of(found[0].workspace_id).filter(card__in=found)
    for version in every.order_by(*card_queries.CURRENT_FIRST):
        versions[version.card_id].append(version)
    return [Fact(card, versions[card.id]) for card in found if versions[card.id]]


def with_id(workspace_id: UUID, fact_id: str) -> Q:
    """A condition for the card that has this id, or that has a version with it."""
    versions = CardVersion.objects.of(workspace_id).filter(id=(named := parse_id(fact_id)))
    return Q(id=named) | Q(id__in=versions.values("card"))


def current_cards(tags: Tags, memories: list[Memory], condition: Q) -> QuerySet[Card]:
    every = tags.rows(Card).filter(unexpired(), live=True)
    return every.filter(condition, memory__in=memories)


def with_forgotten(tags: Tags, condition: Q) -> QuerySet[Card]:
    """The current cards, and those that were softly forgotten or have expired."""
    cards = tags.rows(Card).filter(Q(live=True) | Q(status=Card.Status.ARCHIVED))
    return cards.filter(condition, memory__in=tags.memories())


def version_of(tags: Tags, fact_id: str) -> tuple[Fact, int]:
    """The fact that has a version with this id, and how many versions back that is."""
    named = parse_id(fact_id)
    cards = with_forgotten(tags, with_id(tags.caller.workspace_id, fact_id))
    if not (found := as_facts(list(cards))):
        raise _no_such_fact()
    return found[0], next((n for n, x in enumerate(found[0].versions) if x.id == named), 0)


def count_drawn(tags: Tags, thread_ids: Sequence[int]) -> Counter[int]:
    """How many current cards were drawn from each of these documents."""
    events = tags.reachable_events().filter(thread__in=thread_ids)
    versions = CardVersion.objects.of(tags.caller.workspace_id).filter(
        source_event_id__in=events.values("id"), card__in=current_cards(tags, tags.memories(), Q())
    )
    thread = Subquery(events.filter(id=OuterRef("source_event_id")).values("thread"))
    return Counter(thread_id for thread_id, _ in versions.values_list(thread, "card").distinct())


def drawn_from(memory: Memory, thread_id: int) -> list[Fact]:
    drawn = cards_from(memory, EventFilter().apply(memory).filter(thread=thread_id))
    return as_facts(list(card_queries.current_cards(memory).filter(id__in=drawn).order_by("id")))


def revise(tags: Tags, fact_id: str, text: str, draft: Draft) -> Fact:
    """The new version keeps the source, so that it is deleted with its document."""
    writer = _existing_writer(tags)
    if (card := _find(writer.memory, fact_id, text)) is None:
        raise _no_such_fact()
    origin = Origin(card.session_id, card.user_id, source_event_id=card.source_event_id)
    card, _ = cards.save_card(writer, replace(draft, updates=str(card.id)), origin)
    return as_facts([card])[0]


def forget_softly(tags: Tags, fact_id: str, text: str, reason: str) -> Card | Event:
    writer = _existing_writer(tags)
    if (row := _card_or_chunk(writer.memory, fact_id, text)) is None:
        raise _no_such_fact()
    _forget(writer, row, reason)
    return row


def forget_many(tags: Tags, ids: Sequence[str]) -> dict[str, Card | Event | NotFound]:
    """All are found first, since forgetting one may take another with it."""
    try:
        writer = _existing_writer(tags)
    except NotFound as refusal:
        return dict.fromkeys(ids, refusal)
    rows = {each: _card_or_chunk(writer.memory, each) for each in ids}
    for row in filter(None, rows.values()):
        _forget(writer, row)
    return {each: row or _no_such_fact() for each, row in rows.items()}


def _forget(writer: KnowledgeWriter, row: Card | Event, reason: str = "") -> None:
    """A card is archived, with any that say the same. An event is withdrawn from search."""
    memory = writer.memory
    if isinstance(row, Card):
        same = {name: getattr(row, name) for name in ("summary", "title", "user_id")}
        for twin in card_queries.current_cards(memory).filter(**same):
            cards.archive(writer, twin, {FORGET_REASON: reason} if reason else {})
        return
    writer.caller.require(Right.DELETE)
    events = memory.rows(Event).filter(id=row.id)
    for drawn in cards_from(memory, events).filter(live=True):
        cards.archive(writer, drawn, {})
    passages.remove_passages(memory, [row.id])
    events.update(indexed=False)


def _card_or_chunk(memory: Memory, fact_id: str, text: str = "") -> Card | Event | None:
    chunks = EventFilter(ids=[fact_id]).apply(memory).filter(indexed=True)
    return _find(memory, fact_id, text) or chunks.first()


def _existing_writer(tags: Tags) -> KnowledgeWriter:
    """A tag is not made for a change to what it cannot hold."""
    tags.caller.require(Right.WRITE)
    if not (tags.memories() or tags.caller.only_memory_id):
        raise _no_such_fact()
    return tags.writer()


def _no_such_fact() -> NotFound:
    return NotFound("No memory here has that id or that exact content. Search to find its id.")


def _find(memory: Memory, fact_id: str, text: str = "") -> Card | None:
    """The id of an earlier version leads to the card as it stands now."""
    current = card_queries.current_cards(memory)
    if not fact_id:
        return current.filter(summary=text.strip()).order_by("id").last()
    return current.filter(with_id(memory.workspace_id, fact_id)).first()
