"""Put candidates forward: the best by keywords, the best by meaning, and the best of a time."""

import numpy as np

from memories.embedding.base import Floats
from memories.models import Memory
from memories.search.arrays import Candidates, Ids
from memories.search.dates import When
from memories.search.index import candidates, vectors
from memories.search.index.state import IndexState
from memories.search.keywords import KeywordScores
from memories.search.query_vectors import QueryVector
from memories.search.scoring import CONTENDING, Fusion
from memories.search.shapes import Query

MIN_DEPTH = 30
# How much further to look when a filter is tried on the best candidates, not on all events.
FILTER_HEADROOM = 4
# Up to this many events, listing what an indexed filter passes is quicker than trying that.
FEW_EVENTS = 6000
# Of a time that the query names, so many of the newest events are searched apart from the rest.
EVENTS_OF_A_TIME = 300


class Legs:
    def __init__(
        self,
        memory: Memory,
        query: Query,
        state: IndexState,
        keywords: KeywordScores,
        vector: QueryVector | None,
    ) -> None:
        self.memory, self.query, self.keywords, self.vector = memory, query, keywords, vector
        self.total = state.totals.passages
        self.is_large = self.total > vectors.EXACT_UP_TO
        self.indexed = bool(vector and vector.model == state.hnsw_model and not query.exact)
        # Even the empty filter passes no passage whose event has been deleted or has expired.
        self.filtered = bool(query.chosen) or state.awaits_purge
        # Every passage that passes the filter, once it has proved necessary to list them.
        self._among: Ids | None = None

    def run(self, depth: int, when: When | None) -> tuple[list[Ids], Floats]:
        """The legs, and the query's cosines with a sample of the memory."""
        legs, cosine_sample = self._filtered(depth) if self.filtered else self._best(depth, None)
        return legs + (self._of_a_time(when, depth) if when else []), cosine_sample

    def gather(self, legs: list[Ids]) -> Candidates:
        found = candidates.gather(self.memory, np.unique(np.concatenate(legs)), self.vector)
        # A neighbour that the filter excludes is no hit, and lends no support.
        return found.only(self.passing(found.passage)) if self.filtered else found

    def passing(self, passages: Ids) -> Ids:
        if self._among is not None:
            return self._among
        return candidates.eligible(self.memory, self.query.chosen, within=passages)

    def _filtered(self, depth: int) -> tuple[list[Ids], Floats]:
        """Listing all that a broad filter passes is slow, and the best of all usually suffice."""
        query = self.query
        if self.is_large and self._among is None and query.chosen.has_an_index:
            self._among = candidates.eligible_if_few(self.memory, query.chosen, FEW_EVENTS)
        if self.is_large and self._among is None and not (query.chosen.kinds or query.exact):
            reach = depth * FILTER_HEADROOM
            legs, cosine_sample = self._best(reach, None)
            passing = self.passing(np.concatenate(legs))
            kept = [leg[np.isin(leg, passing)][:depth] for leg in legs]
            enough = min(depth, max(MIN_DEPTH, query.limit * 3 // 2))
            if all(len(a) >= enough or len(b) < reach for a, b in zip(kept, legs, strict=True)):
                return kept, cosine_sample
        if self._among is None:
            self._among = candidates.eligible(self.memory, query.chosen)
        return self._best(depth, self._among)

    def _of_a_time(self, when: When, depth: int) -> list[Ids]:
        """A better match from another time must not keep these out."""
        newest = candidates.newest(self.memory, self.query.chosen, when.window, EVENTS_OF_A_TIME)
        if len(newest) <= depth or not when.has_subject:
            return [newest[:depth]]
        scores = self.keywords.raw(newest)
        matching = newest[scores >= CONTENDING * scores.max()]
        return [*self._best(depth // 2, newest)[0], matching[: depth // 2]]

    def _best(self, count: int, among: Ids | None) -> tuple[list[Ids], Floats]:
        legs: list[Ids] = [np.zeros(0, dtype=np.int64)]
        if self.query.fusion != Fusion.VECTOR:
            legs.append(self.keywords.best(count, among))
        if not self.vector:
            return legs, np.zeros(0)
        indexed = self.indexed and (
            among is None or vectors.is_quicker_by_index(count, len(among), self.total)
        )
        near = vectors.nearest(self.memory, self.vector, count, among=among, indexed=indexed)
        return [*legs, near.passages], near.sample
