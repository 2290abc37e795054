"""Recall, stage by stage: analyse, find candidates, score, and load the best."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

import numpy as np
from django.utils import timezone

from awareness.core.text import fair_share
from memories.embedding import loader
from memories.embedding.base import Floats
from memories.events.filters import EventFilter
from memories.models import Event, Memory
from memories.search import calibration, dates, query_vectors, scoring
from memories.search.analysis import analyse, is_latin
from memories.search.arrays import Ids
from memories.search.index import candidates, hits, vectors
from memories.search.index.state import IndexState, read_state
from memories.search.keywords import KeywordScores, weigh
from memories.search.query_vectors import HINT_WEIGHT, QueryVector
from memories.search.scoring import Fusion
from memories.search.words import relatives

# A query can be a whole prompt. Its start and its end are where people say what they want.
QUERY_CHARS = 6000
MIN_DEPTH = 30
LARGE_DEPTH = 100
EXACT_DEPTH = 500
MAX_DEPTH = 2000
# How much further to look when a filter is tried on the best candidates, not on all events.
FILTER_HEADROOM = 4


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
    # The most text that the hits will be given room for, in all.
    most_bytes: int = 3 * 2**20
    # Take no shortcut: read every posting, compare every vector, and rank many candidates.
    exact: bool = False
    # The text's embedding, if it was worked out ahead.
    vector: QueryVector | None = None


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
    has_entities: bool = False


@dataclass(frozen=True)
class _Ranked:
    passage: int
    score: float
    explanation: dict[str, float]


def recall(memory: Memory, query: Query) -> Recalled:
    state = read_state(memory)
    if not state.totals.passages:
        return Recalled([])
    loader.follow(state.model_name, state.model_revision)
    search = _Search(memory, query, state)
    # The larger the memory, the further down one list a hit can stand and still win overall.
    usual = min(max(int(state.totals.passages**0.5 / 4.5), MIN_DEPTH), LARGE_DEPTH)
    depth = max(EXACT_DEPTH if query.exact else usual, query.limit * 3 // 2)
    ranked, crowded = search.rank(depth)
    # Copies of one text, or parts of one long event, can fill the candidate lists.
    while crowded and depth < MAX_DEPTH:
        depth *= 6
        ranked, crowded = search.rank(depth)
    by_meaning = search.vector and state.model_label in ("", search.vector.model)
    return Recalled(
        _load(memory, ranked, query),
        search.rarity,
        keywords_only=not by_meaning and query.fusion != Fusion.KEYWORD,
        has_knowledge=state.has_cards,
        has_entities=state.has_entities,
    )


class _Search:
    def __init__(self, memory: Memory, query: Query, state: IndexState) -> None:
        self.memory, self.query, self.totals = memory, query, state.totals
        text = _shorten(query.text)
        embeds = query.fusion != Fusion.KEYWORD and not query.vector
        embedding = query_vectors.begin(text, query.hypothetical_answer) if embeds else None
        hints = analyse(_shorten(f"{query.keywords} {query.hypothetical_answer}"))
        weights = dict.fromkeys(hints, HINT_WEIGHT) | weigh(text)
        asked = f"{text} {_shorten(query.keywords)}"
        found = relatives.read(memory, weights, asked, exact=query.exact)
        self.keywords = KeywordScores(weights, found, state.totals)
        self.rarity = {lexeme: 1 / count for lexeme, count in found.frequency.items()}
        self.window = dates.mentioned_window(text, query.as_of or timezone.now())
        self.vector = embedding.result() if embedding else query.vector
        self.understood = bool(self.vector and (self.vector.gauge.multilingual or is_latin(text)))
        self.indexed = bool(
            self.vector and self.vector.model == state.hnsw_model and not query.exact
        )
        # Even the empty filter passes no passage whose event has been deleted.
        self.filtered = bool(query.chosen) or state.awaits_purge
        # Every passage that passes the filter, once it has proved necessary to list them.
        self.among: Ids | None = None

    def rank(self, depth: int) -> tuple[list[_Ranked], bool]:
        """The best passage of each distinct text, and whether looking deeper might find more."""
        legs, cosine_sample = self._legs(depth)
        seeds = np.unique(np.concatenate(legs))
        found = candidates.gather(self.memory, seeds, self.vector)
        if self.filtered:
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
        rows = zip(
            found.passage[best].tolist(),
            calibration.never_rising(confidence[best]).tolist(),
            np.array(list(details.values()))[:, best].T.tolist(),
            strict=True,
        )
        ranked = [
            _Ranked(passage, round(score, 3), dict(zip(details, values, strict=True)))
            for passage, score, values in rows
            if score >= calibration.FLOOR
        ]
        return ranked, crowded

    def _legs(self, depth: int) -> tuple[list[Ids], Floats]:
        legs, cosine_sample = self._filtered_legs(depth) if self.filtered else self._best(depth)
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
            self.memory, self.vector, count, among=self.among, indexed=self.indexed
        )
        return [*legs, near.passages], near.sample


def _shorten(text: str) -> str:
    if len(text) <= QUERY_CHARS:
        return text
    return f"{text[: QUERY_CHARS // 2]} {text[-QUERY_CHARS // 2 :]}"


def _load(memory: Memory, ranked: list[_Ranked], query: Query) -> list[Hit]:
    events = hits.load(memory, (each.passage for each in ranked)) if ranked else {}
    if query.whole:
        # No more of a long text is read than could be shown.
        share = fair_share([each.size for each in events.values()], query.most_bytes)
        hits.widen(memory, [*events.values()], share + 1)
    return [
        Hit(events[each.passage], each.score, events[each.passage].passage, each.explanation)
        for each in ranked
        if each.passage in events
    ]
