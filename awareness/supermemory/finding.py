"""The one recall, with its hits sorted into memories and chunks, and a tag's profile."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q
from django.db.models.functions import Left

from awareness.core.text import clip
from awareness.supermemory import shapes
from awareness.supermemory.base import Call
from awareness.supermemory.facts import current_cards
from awareness.supermemory.filters import condition_in
from awareness.supermemory.shapes import Fact
from awareness.workflows.documents import DOCUMENT, REFERENCE
from awareness.workflows.recalling import recall
from memories.documents import strike_rules
from memories.events.filters import EventFilter
from memories.knowledge import card_queries
from memories.knowledge.standing_rules import only_asks
from memories.models import Event, Kind, Memory
from memories.search.recall import Query

THRESHOLD = 0.6
MOST_STATIC = 50
MOST_DYNAMIC = 20
ENTRY_CHARS = 2000
# Hits are dropped after the search, and a memory may stand behind many turns.
_LEAST_HITS = 30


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


def find(
    call: Call, text: str, *, mode: str, limit: int, threshold: float, within: Q | None = None
) -> list[Found]:
    """The best first. In the mode `memories`, chunks only fill the places that are left."""
    condition = condition_in(call.body) & (within or Q())
    query = Query(text, max(2 * limit, _LEAST_HITS), chosen=EventFilter(where=condition or None))
    found = [each for memory in call.readable() for each in _search(call, memory, query, threshold)]
    if mode == "memories":
        found = [each for each in found if each.event.event_type != REFERENCE]
    found.sort(key=lambda each: (mode == "memories" and not each.fact, -each.score))
    distinct: dict[str, Found] = {}
    for each in found:
        distinct.setdefault(each.text, each)
    return sorted([*distinct.values()][:limit], key=lambda each: -each.score)


def profile(call: Call) -> dict[str, list[Entry]]:
    """Each part has the newest first, since the plugins show only its first five."""
    memories = call.readable()
    cards = current_cards(call, memories).order_by("-effective_at", "-id")
    if not memories:
        return {"static": [], "dynamic": []}
    lasting = (
        Q(pinned=True) | Q(category__in=card_queries.PREFERENCES) | Q(key__in=card_queries.SECTIONS)
    )
    static, dynamic = (
        [
            Entry(x.id, clip(x.card.text, ENTRY_CHARS), x.card.effective_at)
            for x in shapes.as_facts(list(chosen))
        ]
        for chosen in (cards.filter(lasting)[:MOST_STATIC], cards.exclude(lasting)[:MOST_DYNAMIC])
    )
    # A long document has no card, and is one plugin's only way to save.
    long = EventFilter(
        matches=[("event_type", [DOCUMENT])], where=condition_in(call.body) & Q(indexed=True)
    )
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


def _search(call: Call, memory: Memory, query: Query, threshold: float) -> list[Found]:
    hits = [x for x in recall(call.caller, memory, query).hits if (x.score or 0) >= threshold]
    cards = card_queries.in_order(
        card_queries.current_cards(memory), [hit.event.id for hit in hits]
    )
    facts = {fact.card.id: fact for fact in shapes.as_facts(cards)}
    # A rule is returned as its memory, and once forgotten not at all.
    strike_rules(memory.workspace_id, [hit.event for hit in hits], keep_current=False)
    return [
        Found(memory, hit.score or 0, hit.event, facts.get(hit.event.id))
        for hit in hits
        if hit.event.id in facts or _is_worth_showing(hit.event)
    ]


def _is_worth_showing(event: Event) -> bool:
    asks = event.actor == "user" and only_asks(event.content)
    return bool(event.content) and event.kind in (Kind.EVENT, Kind.SKILL) and not asks
