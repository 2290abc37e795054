"""Put scored candidates in order, so that a few hits cover several conversations."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from memories.embedding.base import Floats
from memories.search.arrays import Candidates, Ids

# A passage that follows so many lexemes of its own conversation loses the best total of all.
# Short turns therefore stay together, and a long answer soon gives way to another conversation.
REPLETE_LEXEMES = 1000


@dataclass(frozen=True)
class Ranking:
    """Its arrays are parallel to `found`."""

    found: Candidates
    # The named parts whose sum says how good a match each candidate is.
    parts: dict[str, Floats]
    coverage: Floats
    # On the gauge's scale, and NaN where there is no vector to go by.
    similarity: Floats
    # Of the memory's passages at large.
    usual_similarity: float
    nearness: Floats
    is_varied: bool

    def plus(self, **parts: Floats) -> Self:
        return replace(self, parts=self.parts | parts)

    @cached_property
    def total(self) -> Floats:
        return np.asarray(np.sum(list(self.parts.values()), axis=0))

    @cached_property
    def order(self) -> Ids:
        """The best passage of each distinct text, the best first."""
        places = self._distinct
        return places[np.argsort(-(self.total + self.variety)[places], kind="stable")]

    @cached_property
    def variety(self) -> Floats:
        """What each passage loses to the better ones of its conversation."""
        before, places = np.zeros(len(self.total)), self._distinct
        if self.is_varied:
            shown: Counter[int] = Counter()
            columns = (places, self.found.thread[places], self.found.length[places])
            for place, thread, length in zip(*(each.tolist() for each in columns), strict=True):
                before[place] = shown[thread]
                shown[thread] += length
        return 0 - float(self.total.max(initial=0)) * before / REPLETE_LEXEMES

    def last_said(self, places: Ids) -> list[float]:
        copies = self.found.text_digest[places, None] == self.found.text_digest
        return list(
            np.where(copies, self.found.time, -np.inf).max(axis=1, initial=-np.inf).tolist()
        )

    def explain(self, places: Ids, **more: Floats) -> list[dict[str, float]]:
        measures = {"cosine": self.found.cosine, "similarity": self.similarity}
        variety = {"variety": self.variety} if self.is_varied else {}
        named = self.parts | variety | measures | {"coverage": self.coverage} | more
        rows = np.array(list(named.values()))[:, places].T.tolist()
        return [dict(zip(named, row, strict=True)) for row in rows]

    @cached_property
    def _distinct(self) -> Ids:
        order = np.lexsort((-self.found.passage, -self.found.time, -self.total))
        _, firsts = np.unique(self.found.text_digest[order], return_index=True)
        return order[np.sort(firsts)]
