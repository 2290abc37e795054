"""Recall, stage by stage: analyse, find candidates, score, and load the best."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from django.utils import timezone

from awareness.core import sql
from memories.embedding import loader
from memories.embedding.base import Floats, unit
from memories.filters import EventFilter
from memories.models import Event, Memory
from memories.search import calibration, candidates, dates, postings, scoring, vectors
from memories.search.analysis import analyse, is_latin
from memories.search.keywords import Ids, KeywordScores, query_weights
from memories.search.scoring import Fusion
from memories.search.splitting import PASSAGE_CHARS

logger = logging.getLogger(__name__)

# A query can be a whole prompt. Its start and its end are where people say what they want.
QUERY_CHARS = 6000
# The caller's own keywords and made-up answer help, but count for less than the query.
HINT_WEIGHT = 0.3
MIN_DEPTH = 30
MAX_DEPTH = 2000


@dataclass(frozen=True)
class Query:
    text: str
    limit: int = 8
    keywords: str = ""
    hypothetical_answer: str = ""
    chosen: EventFilter = field(default_factory=EventFilter)
    as_of: datetime | None = None
    fusion: Fusion = Fusion.SCORE
    # Load each hit's whole text, not only the passage that matched.
    whole: bool = False


@dataclass(frozen=True)
class Hit:
    """`event.content` is the text to show, which may be only a part of what is stored."""

    event: Event
    score: float | None = None
    passage: str = ""
    explanation: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Recalled:
    hits: Sequence[Hit]
    # The query's lexemes, by how much each says, for choosing excerpts.
    lexemes: dict[str, float] = field(default_factory=dict)
    keywords_only: bool = False


@dataclass(frozen=True)
class _Ranked:
    passage: int
    score: float
    explanation: dict[str, float]


def recall(memory: Memory, query: Query) -> Recalled:
    totals = postings.read_totals(memory.id)
    if not totals.passages:
        return Recalled([])
    search = _Search(memory, query, totals)
    depth = max(MIN_DEPTH, query.limit * 3 // 2)
    ranked, crowded = search.rank(depth)
    # Copies of one text, or parts of one long event, can fill the candidate lists.
    while crowded and depth < MAX_DEPTH:
        depth *= 6
        ranked, crowded = search.rank(depth)
    return Recalled(
        _load(memory, ranked, whole=query.whole),
        search.rarity,
        keywords_only=search.vector is None and query.fusion != Fusion.KEYWORD,
    )


class _Search:
    def __init__(self, memory: Memory, query: Query, totals: postings.Totals) -> None:
        self.memory, self.query, self.totals = memory, query, totals
        text = _shorten(query.text)
        hints = analyse(_shorten(f"{query.keywords} {query.hypothetical_answer}"))
        weights = dict.fromkeys(hints, HINT_WEIGHT) | query_weights(analyse(text))
        found = postings.read(memory.id, weights)
        self.keywords = KeywordScores(weights, found, totals)
        self.rarity = {lexeme: 1 / count for lexeme, count in found.frequency.items()}
        self.vector = None if query.fusion == Fusion.KEYWORD else _embed(text, query)
        self.understood = is_latin(text)
        self.window = dates.mentioned_window(text, query.as_of or timezone.now())
        self.among = candidates.eligible(memory, query.chosen)

    def rank(self, depth: int) -> tuple[list[_Ranked], bool]:
        """The best passage of each distinct text, and whether looking deeper might find more."""
        legs, cosine_sample = self._legs(depth)
        seeds = np.unique(np.concatenate(legs))
        found = candidates.gather(self.memory.id, seeds, self.vector, self.among)
        parts = scoring.contributions(
            self.query.fusion,
            found,
            self.keywords,
            cosine_sample=cosine_sample,
            understood=self.understood,
            window=self.window,
        )
        order = np.lexsort((-found.passage, -found.time, -np.sum(list(parts.values()), axis=0)))
        _, firsts = np.unique(found.text_digest[order], return_index=True)
        best = order[np.sort(firsts)][: self.query.limit]
        crowded = len(best) < self.query.limit and any(len(leg) == depth for leg in legs)

        coverage = self.keywords.coverage(found.passage)
        cosine = found.cosine if self.understood else np.full(len(coverage), np.nan)
        nearness = scoring.nearness(found.time, self.window)
        confidence = calibration.confidence(cosine, coverage, nearness, self.totals.passages)
        details = {**parts, "cosine": found.cosine, "coverage": coverage}
        ranked = [
            _Ranked(
                int(found.passage[row]),
                round(float(score), 3),
                {name: float(part[row]) for name, part in details.items()},
            )
            for row, score in zip(best, calibration.never_rising(confidence[best]), strict=True)
            if score >= calibration.FLOOR
        ]
        return ranked, crowded

    def _legs(self, depth: int) -> tuple[list[Ids], Floats]:
        legs: list[Ids] = [np.zeros(0, dtype=np.int64)]
        cosine_sample: Floats = np.zeros(0)
        if self.query.fusion != Fusion.VECTOR:
            legs.append(self.keywords.best(depth, self.among))
        if self.vector:
            indexed = self.totals.hnsw_model == self.vector.model
            near = vectors.nearest(
                self.memory.id, self.vector, depth, among=self.among, indexed=indexed
            )
            legs.append(near.passages)
            cosine_sample = near.sample
        if self.window and self.query.fusion == Fusion.SCORE:
            chosen = self.query.chosen
            legs.append(candidates.newest_within(self.memory, chosen, self.window, MIN_DEPTH))
        return legs, cosine_sample


def _shorten(text: str) -> str:
    if len(text) <= QUERY_CHARS:
        return text
    return f"{text[: QUERY_CHARS // 2]} {text[-QUERY_CHARS // 2 :]}"


def _embed(text: str, query: Query) -> vectors.QueryVector | None:
    embedder = loader.current()
    if embedder is None:
        return None
    try:
        vector = embedder.embed_query(text)
        if query.hypothetical_answer:
            vector = unit(vector + HINT_WEIGHT * embedder.embed_query(query.hypothetical_answer))
    except Exception as error:
        logger.warning("A query was not embedded: %s", type(error).__name__)
        return None
    return vectors.QueryVector.of(embedder.label, vector)


_COLUMNS = ", ".join(
    f"e.{each.column}" for each in Event._meta.concrete_fields if each.name != "content"
)
_LOAD = f"""
SELECT {_COLUMNS}, p.id AS passage_id, p.text AS passage,
       CASE WHEN %s OR e.size <= {PASSAGE_CHARS} THEN e.content ELSE p.text END AS content
FROM memories_passage p JOIN memories_event e ON e.id = p.event_id
WHERE p.id = ANY(%s::bigint[]) AND p.workspace_id = %s
"""


def _load(memory: Memory, ranked: list[_Ranked], *, whole: bool) -> list[Hit]:
    if not ranked:
        return []
    params = [whole, sql.bigints(each.passage for each in ranked), memory.workspace_id]
    rows: Iterable[Any] = Event.across_tenants.raw(_LOAD, params)
    events = {event.passage_id: event for event in rows}
    # A passage that was deleted a moment ago has no event.
    return [
        Hit(events[each.passage], each.score, events[each.passage].passage, each.explanation)
        for each in ranked
        if each.passage in events
    ]
