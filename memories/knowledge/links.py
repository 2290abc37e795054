"""The graph's part in recall: one hop from the best hits to the cards that share a name.

A name is a path, an identifier, a tag, a submitted entity, or an entity related to one. The
keyword index already knows which passages hold it, so no list of mentions is kept.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from awareness.core import sql
from memories.knowledge import card_queries, graph
from memories.models import Card, Event, Memory, Passage, Review
from memories.search.analysis import find_names, signature
from memories.search.arrays import passages_of
from memories.search.index import candidates, postings
from memories.search.index import hits as index_hits
from memories.search.recall import Hit, Query, Recalled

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
_LINKED_CHARS = 15_000

# The newest correction of each card, with a passage by which to load it.
_CORRECTIONS = f"""
SELECT DISTINCT ON (r.card_id) r.card_id, r.other_id, p.id
FROM memories_review r, LATERAL (
    SELECT effective_at FROM memories_card
    WHERE workspace_id = r.workspace_id AND id = r.other_id AND live
      AND (expires_at IS NULL OR expires_at > statement_timestamp())
) other, LATERAL (
    SELECT min(id) AS id FROM memories_passage
    WHERE workspace_id = r.workspace_id AND event_id = r.other_id
) p
WHERE r.workspace_id = %(workspace)s AND r.card_id = ANY(%(cards)s::uuid[])
  AND r.reason = '{Review.Reason.CONTRADICTION}' AND NOT r.dismissed
ORDER BY r.card_id, other.effective_at DESC
"""


@dataclass(frozen=True)
class _Lead:
    name: str
    score: float
    via: str


def with_linked_cards(memory: Memory, query: Query, recalled: Recalled) -> list[Hit]:
    hits = recalled.hits
    leads = sorted(_leads(memory, query, recalled), key=lambda lead: -lead.score)[:_MOST_NAMES]
    holders = _passages_naming(memory, {lead.name for lead in leads})
    telling = [lead for lead in leads if len(holders[lead.name]) <= MOST_CARDS_PER_NAME]
    mirrors = _mirrors(memory, query, [x for lead in telling for x in holders[lead.name]])
    scores = {hit.event.id: hit.score or 0 for hit in hits}
    best: dict[UUID, Hit] = {}
    for lead in telling:
        for card in (mirrors[each] for each in holders[lead.name] if each in mirrors):
            if lead.score > scores.get(card.id, 0):
                hit = Hit(card, round(lead.score, 3), card.content[:200], via=lead.via)
                best.setdefault(card.id, hit)
    # Links add to what search found, and must not crowd it out.
    linked = sorted(best.values(), key=_rank)[: max(1, query.limit // 4)]
    kept = [hit for hit in hits if all(hit.event.id != each.event.id for each in linked)]
    return sorted(kept + linked, key=_rank)[: query.limit]


def with_corrections_first(memory: Memory, query: Query, hits: Sequence[Hit]) -> list[Hit]:
    """A card that a newer one seems to contradict is marked, and follows that one."""
    cards = [hit.event.id for hit in hits if hit.event.kind in card_queries.CARD_KINDS]
    corrections = memory.run(_CORRECTIONS, cards=sql.array(cards)) if cards else []
    newer = {card: other for card, other, _ in corrections}
    mirrors = _mirrors(memory, query, [passage for *_, passage in corrections if passage])
    known = {event.id: Hit(event) for event in mirrors.values()}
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
    passages = memory.rows(Passage).filter(id__in=_passages_naming(memory, [name])[name])
    named = card_queries.current_cards(memory).filter(id__in=passages.values("event"))
    return named.order_by(*card_queries.MOST_SALIENT)


def _passages_naming(memory: Memory, names: Iterable[str]) -> dict[str, list[int]]:
    """For each name, one passage of each card that holds it."""
    signatures = {name: signature(name) for name in names}
    lexemes = set().union(*signatures.values())
    lists = postings.read_of_cards(memory, lexemes) if lexemes else {}
    # Each card is a thread of its own.
    threads = {
        lexeme: dict(zip(passages_of(entries).tolist(), entries["thread"].tolist(), strict=True))
        for lexeme, entries in lists.items()
    }

    def holding(wanted: set[str]) -> list[int]:
        if not wanted or not wanted <= threads.keys():
            return []
        first, *rest = (threads[lexeme] for lexeme in wanted)
        shared = sorted(set(first).intersection(*rest), reverse=True)
        return list({first[passage]: passage for passage in shared}.values())

    return {name: holding(wanted) for name, wanted in signatures.items()}


def _leads(memory: Memory, query: Query, recalled: Recalled) -> Iterable[_Lead]:
    seeds = [hit for hit in recalled.hits[:SEEDS] if (hit.score or 0) >= LEAST_SEED_SCORE]
    texts = [(query.text[:_READ_CHARS], QUERY_SCORE * NAME_SHARE)]
    for hit in seeds:
        score = hit.score or 0
        texts.append((hit.passage, score * NAME_SHARE))
        yield from (_Lead(name, score * NAME_SHARE, name) for name in find_names(hit.passage)[:8])
        yield from (_Lead(tag, score * TAG_SHARE, f"tag {tag}") for tag in hit.event.tags[:4])

    if recalled.has_entities:
        yield from _leads_of_the_graph(memory, [(graph.fold(text), x) for text, x in texts])


def _leads_of_the_graph(memory: Memory, texts: list[tuple[str, float]]) -> Iterable[_Lead]:
    named = {
        entity.id: _Lead(entity.name, max(scores), entity.name)
        for entity in graph.contained_in(memory, "\n".join(text for text, _ in texts))
        if (scores := [x for text, x in texts if graph.mentions(text, entity.folded_name)])
    }
    yield from named.values()
    for each in graph.edges_of(memory, named, limit=_MOST_NAMES) if named else ():
        via = f"{each.source} {each.predicate} {each.target}"
        for here, there in ((each.source_id, each.target), (each.target_id, each.source)):
            if here in named:
                yield _Lead(there, named[here].score, via)


def _mirrors(memory: Memory, query: Query, passages: list[int]) -> dict[int, Event]:
    """The cards of these passages that pass the query's filter."""
    if passages and query.chosen:
        passages = candidates.eligible(memory, query.chosen, np.array(passages)).tolist()
    mirrors = index_hits.load(memory, passages) if passages else {}
    index_hits.widen(memory, [*mirrors.values()], _LINKED_CHARS)
    return mirrors


def _rank(hit: Hit) -> float:
    return -(hit.score or 0)
