"""The graph's part in recall: one hop from the best hits to the cards that share a name.

A name is a path, an identifier, a tag, a submitted entity, or an entity related to one. The
keyword index already knows which passages hold it, so no list of mentions is kept.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from awareness.core import sql
from memories.knowledge import card_queries, graph, reviews
from memories.models import Card, Event, Memory
from memories.search import postings
from memories.search.analysis import find_names, signature
from memories.search.recall import Hit, Query

SEEDS = 3
LEAST_SEED_SCORE = 0.5
# A linked card gets this share of the score of the hit that led to it.
NAME_SHARE = 0.75
TAG_SHARE = 0.55
# For a relation of an entity that the query itself names.
QUERY_SCORE = 0.8
# A name that more cards than this share says little about any of them.
MOST_CARDS_PER_NAME = 5
_MOST_NAMES = 24
_READ_CHARS = 1500

_CARD_PASSAGES = """
SELECT p.id, p.event_id FROM memories_passage p JOIN memories_card c ON c.id = p.event_id
WHERE p.id = ANY(%s::bigint[]) AND c.memory_id = %s
"""


@dataclass(frozen=True)
class _Lead:
    name: str
    score: float
    via: str


def with_linked_cards(memory: Memory, query: Query, hits: Sequence[Hit]) -> list[Hit]:
    leads = sorted(_leads(memory, query, hits), key=lambda lead: -lead.score)[:_MOST_NAMES]
    holders = cards_naming(memory, {lead.name for lead in leads})
    scores = {hit.event.id: hit.score or 0 for hit in hits}
    best: dict[UUID, _Lead] = {}
    for lead in leads:
        if len(cards := holders[lead.name]) <= MOST_CARDS_PER_NAME:
            best = {card: lead for card in cards if lead.score > scores.get(card, 0)} | best
    linked = [
        Hit(event, round(best[event.id].score, 3), event.content[:200], via=best[event.id].via)
        for event in _mirrors(memory, query, best)
    ]
    # Links add to what search found, and must not crowd it out.
    linked = sorted(linked, key=_rank)[: max(1, query.limit // 4)]
    kept = [hit for hit in hits if all(hit.event.id != each.event.id for each in linked)]
    return sorted(kept + linked, key=_rank)[: query.limit]


def with_corrections_first(memory: Memory, query: Query, hits: Sequence[Hit]) -> list[Hit]:
    """A card that a newer one seems to contradict is marked, and follows that one."""
    cards = [hit.event.id for hit in hits if hit.event.kind in card_queries.CARD_KINDS]
    disputes = reviews.disputes(memory).filter(card__in=cards).order_by("other__effective_at")
    newer = dict(disputes.values_list("card", "other")) if cards else {}
    known = {event.id: Hit(event) for event in _mirrors(memory, query, newer.values())}
    known |= {hit.event.id: hit for hit in hits}
    placed: dict[UUID, Hit] = {}

    def place(hit: Hit, score: float | None) -> None:
        if hit.event.id not in placed:
            if (correction := newer.pop(hit.event.id, None)) in known:
                place(known[correction], score)
            placed[hit.event.id] = replace(hit, score=score, disputed_by=correction)

    for hit in hits:
        place(hit, hit.score)
    return list(placed.values())[: query.limit]


def cards_about(memory: Memory, name: str) -> QuerySet[Card]:
    named = card_queries.current_cards(memory).filter(id__in=cards_naming(memory, [name])[name])
    return named.order_by(*card_queries.MOST_SALIENT)


def cards_naming(memory: Memory, names: Iterable[str]) -> dict[str, set[UUID]]:
    signatures = {name: signature(name) for name in names}
    if not (lexemes := set().union(*signatures.values())):
        return {name: set() for name in signatures}
    lists = postings.read(memory.id, lexemes).entries
    holding: dict[str, list[int]] = {
        name: reduce(np.intersect1d, [lists[lexeme]["passage"] for lexeme in wanted]).tolist()
        if wanted and wanted <= lists.keys()
        else []
        for name, wanted in signatures.items()
    }
    passages = sql.bigints(set().union(*holding.values()))
    card_of = dict(sql.run(_CARD_PASSAGES, [passages, memory.id]))
    return {
        name: {card_of[each] for each in ids if each in card_of} for name, ids in holding.items()
    }


def _leads(memory: Memory, query: Query, hits: Sequence[Hit]) -> Iterable[_Lead]:
    seeds = [hit for hit in hits[:SEEDS] if (hit.score or 0) >= LEAST_SEED_SCORE]
    texts = [(query.text[:_READ_CHARS], QUERY_SCORE * NAME_SHARE)]
    for hit in seeds:
        score = hit.score or 0
        texts.append((hit.passage, score * NAME_SHARE))
        yield from (_Lead(name, score * NAME_SHARE, name) for name in find_names(hit.passage)[:8])
        yield from (_Lead(tag, score * TAG_SHARE, f"tag {tag}") for tag in hit.event.tags[:4])

    named = {
        entity: max((x for text, x in texts if graph.mentions(graph.fold(text), name)), default=0)
        for entity in graph.named_in(memory, "\n".join(text for text, _ in texts))
        if (name := entity.folded_name)
    }
    yield from (_Lead(entity.name, score, entity.name) for entity, score in named.items())
    for each in graph.neighbourhood(memory, list(named), hops=1, limit=_MOST_NAMES).relations:
        via = f"{each.source.name} {each.predicate} {each.target.name}"
        for here, there in ((each.source, each.target), (each.target, each.source)):
            if here in named:
                yield _Lead(there.name, named[here], via)


def _mirrors(memory: Memory, query: Query, ids: Iterable[UUID]) -> list[Event]:
    """Those of these cards that pass the query's filter."""
    wanted = list(ids)
    return list(query.chosen.searchable(memory).filter(id__in=wanted)) if wanted else []


def _rank(hit: Hit) -> float:
    return -(hit.score or 0)
