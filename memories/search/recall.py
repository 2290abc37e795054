"""Recall, stage by stage: analyse, find candidates, score, and load the best."""

import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

import numpy as np
from django.conf import settings
from django.utils import timezone

from awareness.core import sql
from memories.embedding import loader
from memories.embedding.base import Floats, unit
from memories.events.filters import EventFilter
from memories.models import Event, Memory
from memories.models.events import PAGE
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
LARGE_DEPTH = 100
EXACT_DEPTH = 500
MAX_DEPTH = 2000
# How much further to look when a filter is tried on the best candidates, not on all events.
FILTER_HEADROOM = 4

# The model and the database both work outside the interpreter's lock, so they can work at once.
_embedding = ThreadPoolExecutor(settings.WEB_THREADS, "query")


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
    # Take no shortcut: read every posting, compare every vector, and rank many candidates.
    exact: bool = False


@dataclass(frozen=True)
class Hit:
    """`event.content` is the text to show, which may be only a part of what is stored."""

    event: Event
    score: float | None = None
    passage: str = ""
    explanation: dict[str, float] = field(default_factory=dict)
    # The shared name or the relation by which it was reached, if search did not find it.
    via: str = ""
    # A newer card that seems to say otherwise.
    disputed_by: UUID | None = None


@dataclass(frozen=True)
class Recalled:
    hits: Sequence[Hit]
    # The query's lexemes, by how much each says, for choosing excerpts.
    lexemes: dict[str, float] = field(default_factory=dict)
    keywords_only: bool = False
    has_knowledge: bool = False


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
    # The larger the memory, the further down one list a hit can stand and still win overall.
    usual = int(np.clip(np.sqrt(totals.passages) / 4.5, MIN_DEPTH, LARGE_DEPTH))
    depth = max(EXACT_DEPTH if query.exact else usual, query.limit * 3 // 2)
    ranked, crowded = search.rank(depth)
    # Copies of one text, or parts of one long event, can fill the candidate lists.
    while crowded and depth < MAX_DEPTH:
        depth *= 6
        ranked, crowded = search.rank(depth)
    return Recalled(
        _load(memory, ranked, whole=query.whole),
        search.rarity,
        keywords_only=search.vector is None and query.fusion != Fusion.KEYWORD,
        has_knowledge=totals.has_knowledge,
    )


class _Search:
    def __init__(self, memory: Memory, query: Query, totals: postings.Totals) -> None:
        self.memory, self.query, self.totals = memory, query, totals
        text = _shorten(query.text)
        by_meaning = query.fusion != Fusion.KEYWORD
        # In this context, so that its log lines carry the request's trace id.
        vector = _embedding.submit(copy_context().run, _embed, text, query) if by_meaning else None
        hints = analyse(_shorten(f"{query.keywords} {query.hypothetical_answer}"))
        weights = dict.fromkeys(hints, HINT_WEIGHT) | query_weights(analyse(text))
        found = postings.read(memory.id, weights, exact=query.exact)
        self.keywords = KeywordScores(weights, found, totals)
        self.rarity = {lexeme: 1 / count for lexeme, count in found.frequency.items()}
        self.window = dates.mentioned_window(text, query.as_of or timezone.now())
        self.vector = vector.result() if vector else None
        self.understood = bool(self.vector and (self.vector.gauge.multilingual or is_latin(text)))
        self.indexed = bool(
            self.vector and self.vector.model == totals.hnsw_model and not query.exact
        )
        # Every passage that passes the filter, once it has proved necessary to list them.
        self.among: Ids | None = None

    def rank(self, depth: int) -> tuple[list[_Ranked], bool]:
        """The best passage of each distinct text, and whether looking deeper might find more."""
        legs, cosine_sample = self._legs(depth)
        seeds = np.unique(np.concatenate(legs))
        found = candidates.gather(self.memory.id, seeds, self.vector)
        if self.query.chosen:
            # A neighbour that the filter excludes is no hit, and lends no support.
            found = found.only(self._passing(found.passage))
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
        similarity = np.full(len(coverage), np.nan)
        if self.vector and self.understood:
            similarity = self.vector.gauge.similarity(found.cosine)
        nearness = scoring.nearness(found.time, self.window)
        confidence = calibration.confidence(similarity, coverage, nearness, self.totals.passages)
        details = {**parts, "cosine": found.cosine, "similarity": similarity, "coverage": coverage}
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
        legs, cosine_sample = self._filtered_legs(depth) if self.query.chosen else self._best(depth)
        if self.window and self.query.fusion == Fusion.SCORE:
            chosen = self.query.chosen
            legs.append(candidates.newest_within(self.memory, chosen, self.window, MIN_DEPTH))
        return legs, cosine_sample

    def _filtered_legs(self, depth: int) -> tuple[list[Ids], Floats]:
        """Listing all that a broad filter passes is slow, and the best of all usually suffice."""
        large = self.totals.passages > vectors.EXACT_UP_TO
        if large and self.among is None and not (self.query.chosen.kinds or self.query.exact):
            reach = depth * FILTER_HEADROOM
            legs, cosine_sample = self._best(reach)
            passing = self._passing(np.concatenate(legs))
            kept = [leg[np.isin(leg, passing)][:depth] for leg in legs]
            enough = min(depth, max(MIN_DEPTH, self.query.limit * 3 // 2))
            if all(len(a) >= enough or len(b) < reach for a, b in zip(kept, legs, strict=True)):
                return kept, cosine_sample
        if self.among is None:
            self.among = candidates.eligible(self.memory, self.query.chosen)
        return self._best(depth)

    def _passing(self, passages: Ids) -> Ids:
        if self.among is not None:
            return self.among
        return candidates.eligible(self.memory, self.query.chosen, within=passages)

    def _best(self, count: int) -> tuple[list[Ids], Floats]:
        legs: list[Ids] = [np.zeros(0, dtype=np.int64)]
        if self.query.fusion != Fusion.VECTOR:
            legs.append(self.keywords.best(count, self.among))
        if not self.vector:
            return legs, np.zeros(0)
        near = vectors.nearest(
            self.memory.id, self.vector, count, among=self.among, indexed=self.indexed
        )
        return [*legs, near.passages], near.sample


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
    return vectors.QueryVector.of(embedder, vector)


_COLUMNS = ", ".join(
    f"e.{each.column}" for each in Event._meta.concrete_fields if each.name != "content"
)
_LOAD = f"""
SELECT {_COLUMNS}, p.id AS passage_id, p.text AS passage,
       CASE WHEN %s OR (e.size <= {PASSAGE_CHARS} AND e.event_type <> '{PAGE}')
            THEN e.content ELSE p.text END AS content
FROM memories_passage p JOIN memories_event e ON e.id = p.event_id
WHERE p.id = ANY(%s::bigint[]) AND p.workspace_id = %s
  AND (e.expires_at IS NULL OR e.expires_at > statement_timestamp())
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
