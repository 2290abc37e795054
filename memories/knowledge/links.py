"""The graph's part in recall: one hop from the best hits to the cards that share a name.

A name is a path, an identifier, a tag, a submitted entity, or an entity related to one. The
keyword index already knows which passages hold it, so no list of mentions is kept.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import QuerySet

from memories.knowledge import card_queries, graph
from memories.models import Card, Memory, Passage
from memories.search.analysis import find_names, signature
from memories.search.arrays import passages_of
from memories.search.index import postings
from memories.search.recall import Hit, Query, Recalled, load_passing

SEEDS = 3
LEAST_SEED_SCORE = 0.5
# A linked card gets this share of the score of the hit that led to it. A tag or an entity is only
# a topic, so its share is too small for the card to be told to an agent unasked.
NAME_SHARE = 0.75
TOPIC_SHARE = 0.55
# The query leads to cards as a hit with this score would.
QUERY_SCORE = 0.8
# An entity with more relations than this says little about any of them.
FEW_RELATIONS = 3
# A name that more cards than this share says little about any of them.
MOST_CARDS_PER_NAME = 5
_MOST_NAMES = 24
_READ_CHARS = 1500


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
    mirrors = load_passing(memory, query, [x for lead in telling for x in holders[lead.name]])
    found = {hit.event.id: hit for hit in hits}
    best: dict[UUID, Hit] = {}
    for lead in telling:
        for card in (mirrors[each] for each in holders[lead.name] if each in mirrors):
            # One that search found as well keeps its measures, by which a hook judges it.
            hit = found.get(card.id) or Hit(card, 0, card.content[:200])
            if lead.score > (hit.score or 0):
                best.setdefault(card.id, replace(hit, score=round(lead.score, 3), via=lead.via))
    # Links add to what search found, and must not crowd it out.
    linked = sorted(best.values(), key=_rank)[: max(1, query.limit // 4)]
    kept = [hit for hit in hits if all(hit.event.id != each.event.id for each in linked)]
    return sorted(kept + linked, key=_rank)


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
    for hit in seeds:
        score = hit.score or 0
        yield from (_Lead(name, score * NAME_SHARE, name) for name in find_names(hit.passage)[:8])
        yield from (_Lead(tag, score * TOPIC_SHARE, f"tag {tag}") for tag in hit.event.tags[:4])
    if recalled.has_entities:
        yield from _leads_of_the_graph(memory, query, seeds)


def _leads_of_the_graph(memory: Memory, query: Query, seeds: list[Hit]) -> Iterable[_Lead]:
    users = [str(x) for name, each in query.chosen.matches if name == "user_id" for x in each]
    asked = graph.fold(query.text[:_READ_CHARS])
    texts = [(asked, QUERY_SCORE), *((graph.fold(hit.passage), hit.score or 0) for hit in seeds)]
    entities = graph.contained_in(memory, "\n".join(text for text, _ in texts), users)
    named = {
        entity.id: _Lead(entity.name, max(scores) * TOPIC_SHARE, entity.name)
        for entity in entities
        if (scores := [x for text, x in texts if graph.mentions(text, entity.folded_name)])
    }
    yield from named.values()
    edges = graph.edges_of(memory, named, limit=_MOST_NAMES, users=users) if named else []
    relations = Counter(end for each in edges for end in (each.source_id, each.target_id))
    # The few things that the query's own subject is related to are more than a topic.
    subjects = {
        entity.id
        for entity in entities
        if relations[entity.id] <= FEW_RELATIONS and graph.mentions(asked, entity.folded_name)
    }
    for each in edges:
        via = f"{each.source} {each.predicate} {each.target}"
        for here, there in ((each.source_id, each.target), (each.target_id, each.source)):
            if here in subjects:
                yield _Lead(there, QUERY_SCORE * NAME_SHARE, via)
            elif here in named:
                yield _Lead(there, named[here].score, via)


def _rank(hit: Hit) -> float:
    return -(hit.score or 0)
