"""A recall, as every front end makes it: search, then what the knowledge layer adds."""

from dataclasses import replace

from django.db.models import Q

from awareness.accounts.callers import Caller
from billing import metering
from memories.events import recent, timeline
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, currency, links
from memories.models import Event, Kind, Memory
from memories.search import recall as search
from memories.search.recall import Query, Recalled
from memories.search.scoring import Fusion

# Clients drop hits below this.
CONFIDENT = 0.5
_SPARE = 2
_FEWEST = 8


def recall(caller: Caller, memory: Memory, query: Query, *, counts_as_use: bool = True) -> Recalled:
    with metering.charged_recall(caller, memory.id, unlisted=memory.is_personal):
        return recall_for_free(memory, query, counts_as_use=counts_as_use)


def recall_for_free(memory: Memory, query: Query, *, counts_as_use: bool = True) -> Recalled:
    """For a search that the server makes of its own accord."""
    if query.fusion != Fusion.SCORE:
        return search.recall(memory, query)
    query = replace(query, chosen=query.chosen.within(memory))
    # A hit past the limit may be what replaces one within it.
    wider = replace(query, limit=max(query.limit + _SPARE, _FEWEST), whole=False)
    recalled = search.recall(memory, wider)
    hits = recalled.hits
    if recalled.has_knowledge:
        hits = links.with_linked_cards(memory, query, recalled)
    hits = currency.current_first(memory, query, hits, recalled.when)[: query.limit]
    search.widen(memory, query, hits)
    confident = [hit.event for hit in hits if (hit.score or 0) >= CONFIDENT]
    if counts_as_use:
        card_queries.count_use(
            memory, [each.id for each in confident if each.kind in card_queries.CARD_KINDS]
        )
    return replace(recalled, hits=hits)


def digest(memory: Memory, chosen: EventFilter, *, agent_role: str, limit: int) -> list[Event]:
    """For no query: the asker's newest checkpoint, the most salient cards, the newest events."""
    checkpoint = recent.newest_checkpoint(memory, chosen, agent_role)
    salient = (
        card_queries.current_cards(memory)
        .filter(kind=Kind.CARD)
        .order_by(*card_queries.MOST_SALIENT)
    )
    ids = list(salient.values_list("id", flat=True)[: 10 * limit])
    cards = card_queries.in_order(chosen.searchable(memory), ids)[:limit]
    standing = replace(chosen, where=Q(indexed=True, outdated_by=None) & (chosen.where or Q()))
    newest = timeline.list_events(memory, standing, limit=limit, whole_bytes=0)
    distinct: dict[str, Event] = {}
    half = limit // 2
    for event in filter(None, [checkpoint, *cards[:half], *newest, *cards[half:]]):
        distinct.setdefault(event.content[: timeline.PREVIEW_CHARS], event)
    return list(distinct.values())[:limit]
