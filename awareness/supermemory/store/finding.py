"""The one recall, with its hits sorted into memories and chunks, and a tag's profile."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q
from django.db.models.functions import Left

from awareness.accounts.callers import Caller
from awareness.core.text import clip
from awareness.supermemory.store.facts import Fact, as_facts, current_cards
from awareness.supermemory.store.reading import (
    DOCUMENT,
    REFERENCE,
    Document,
    read_threads,
    room_for_each,
    strike_rules,
    thread_in,
)
from awareness.supermemory.store.tags import Tags
from awareness.workflows.recalling import recall
from memories.events.filters import EventFilter
from memories.knowledge import card_queries
from memories.knowledge.standing_rules import only_asks
from memories.models import CardVersion, Event, Kind, Memory
from memories.search.recall import Query

MOST_STATIC = 50
MOST_DYNAMIC = 20
ENTRY_CHARS = 2000
# Hits are dropped after the search, and a memory may stand behind many turns.
_LEAST_HITS = 30


@dataclass(frozen=True)
class Search:
    text: str
    # "memories", "hybrid" or "documents".
    mode: str
    limit: int
    threshold: float
    condition: Q


@dataclass(frozen=True)
class Found:
    memory: Memory
    score: float
    # For a fact, its mirror.
    event: Event
    fact: Fact | None

    @property
    def text(self) -> str:
        return clip(self.fact.card.text, 10_000) if self.fact else self.event.content


@dataclass(frozen=True)
class Entry:
    id: str
    text: str
    at: datetime


def find(tags: Tags, search: Search) -> list[Found]:
    """The best first. In the mode `memories`, chunks only fill the places that are left."""
    mode, limit, chosen = search.mode, search.limit, EventFilter(where=search.condition or None)
    query = Query(search.text, max(2 * limit, _LEAST_HITS), chosen=chosen)
    found = [
        each
        for memory in tags.memories()
        for each in _search(tags.caller, memory, query, search.threshold)
    ]
    if mode == "memories":
        found = [each for each in found if each.event.event_type != REFERENCE]
    found.sort(key=lambda each: (mode == "memories" and not each.fact, -each.score))
    distinct: dict[str, Found] = {}
    for each in found:
        distinct.setdefault(each.text, each)
    return sorted([*distinct.values()][:limit], key=lambda each: -each.score)


def documents_of(found: Sequence[Found], *, whole: bool = False) -> list[Document | None]:
    """For a fact, the document that it was first drawn from, if there is one."""
    sources = [x.fact.versions[-1].source_event_id if x.fact else x.event.id for x in found]
    by_memory = defaultdict(list)
    for each, source in zip(found, sources, strict=True):
        by_memory[each.memory].append(source)
    room = room_for_each(len(found), whole=whole)
    documents: dict[object, Document | None] = {}
    for memory, ids in by_memory.items():
        threads = dict(
            EventFilter().apply(memory).filter(id__in=filter(None, ids)).values_list("id", "thread")
        )
        read = read_threads(memory, [*threads.values()], room)
        documents |= {event_id: read.get(thread_id) for event_id, thread_id in threads.items()}
    return [documents.get(source) for source in sources]


def source_of(memory: Memory, fact: Fact) -> Document | None:
    """The document that it was first drawn from."""
    if (source_id := fact.versions[-1].source_event_id) is None:
        return None
    first = EventFilter().apply(memory).filter(id=source_id)
    read = read_threads(memory, [*first.values_list("thread", flat=True)])
    return next(iter(read.values()), None)


def within_document(tags: Tags, document_id: str) -> Q:
    """A condition for its events, and for the cards that were drawn from them."""
    workspace_id, thread_id = tags.caller.workspace_id, thread_in(document_id)
    own = Q(thread=thread_id) if thread_id else Q(session_id=document_id)
    events = tags.rows(Event).filter(own, memory__in=tags.memories())
    drawn = CardVersion.objects.of(workspace_id).filter(source_event_id__in=events.values("id"))
    return own | Q(id__in=drawn.values("card"))


def profile(tags: Tags, condition: Q) -> dict[str, list[Entry]]:
    """Each part has the newest first, since the plugins show only its first five."""
    memories = tags.memories()
    cards = current_cards(tags, memories, condition).order_by("-effective_at", "-id")
    if not memories:
        return {"static": [], "dynamic": []}
    lasting = (
        Q(pinned=True) | Q(category__in=card_queries.PREFERENCES) | Q(key__in=card_queries.SECTIONS)
    )
    static, dynamic = (
        [
            Entry(x.id, clip(x.card.text, ENTRY_CHARS), x.card.effective_at)
            for x in as_facts(list(chosen))
        ]
        for chosen in (cards.filter(lasting)[:MOST_STATIC], cards.exclude(lasting)[:MOST_DYNAMIC])
    )
    # A long document has no card, and is one plugin's only way to save.
    long = EventFilter(matches=[("event_type", [DOCUMENT])], where=condition & Q(indexed=True))
    for memory in memories:
        newest = long.apply(memory).order_by("-occurred_at")[:MOST_DYNAMIC]
        openings = newest.values_list("id", Left("content", 501), "occurred_at")
        dynamic += [Entry(str(event_id), clip(start, 500), at) for event_id, start, at in openings]
    dynamic.sort(key=lambda each: each.at, reverse=True)
    shown: dict[str, Entry] = {}
    static, dynamic = (
        [x for x in part if shown.setdefault(x.text, x) is x] for part in (static, dynamic)
    )
    return {"static": static, "dynamic": dynamic[:MOST_DYNAMIC]}


def _search(caller: Caller, memory: Memory, query: Query, threshold: float) -> list[Found]:
    # Its plugins inject what they find, and its results have no place for a mark.
    standing = (hit for hit in recall(caller, memory, query).hits if not hit.event.outdated_by)
    hits = [hit for hit in standing if (hit.score or 0) >= threshold]
    cards = card_queries.in_order(
        card_queries.current_cards(memory), [hit.event.id for hit in hits]
    )
    facts = {fact.card.id: fact for fact in as_facts(cards)}
    # A rule is returned as its memory, and once forgotten not at all.
    strike_rules(memory, [hit.event for hit in hits], keep_current=False)
    return [
        Found(memory, hit.score or 0, hit.event, facts.get(hit.event.id))
        for hit in hits
        if hit.event.id in facts or _is_worth_showing(hit.event)
    ]


def _is_worth_showing(event: Event) -> bool:
    asks = event.actor == "user" and only_asks(event.content)
    return bool(event.content) and event.kind in (Kind.EVENT, Kind.SKILL) and not asks
