"""The keyword leg: BM25 of passages and of whole threads, with each memory's own statistics."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memories.embedding.base import Floats
from memories.search import arrays
from memories.search.analysis import analyse
from memories.search.arrays import ENTRY, Ids, Postings, Totals
from memories.search.words import hashes, languages, particles

K1 = 0.9
B = 0.4
THREAD_K1 = 1.2
THREAD_B = 0.6
QUESTION_WORDS = 6
# That a word is in both of two notes does not make it a common one.
FEWEST_FOR_RARITY = 100
# These shape a question without naming its subject. They are indexed, for "make up" and the like.
_WEAK = frozenset(
    analyse(
        """many much also now ever again once both each few more most other own same only up out
        over here all no not may might must shall get got please"""
    )
)
WEAK_WEIGHT = 0.25
# Only English function words are left out of the index. Those of other languages weigh this much.
FUNCTION_WEIGHT = 0.05


def weigh(text: str) -> dict[str, float]:
    """The lexemes of a query, each with its weight."""
    weights = query_weights(analyse(hashes.in_lower_case(text)))
    slight = weights.keys() & (languages.function_lexemes(text) | particles.lexemes_in(text))
    return weights | dict.fromkeys(slight, FUNCTION_WEIGHT)


def query_weights(lexemes: list[str]) -> dict[str, float]:
    """A word that a long query keeps returning to is what the query is about."""
    return {
        lexeme: (1 + np.log(count)) * (WEAK_WEIGHT if lexeme in _WEAK else 1)
        for lexeme, count in Counter(lexemes).items()
    }


class KeywordScores:
    """Scores for everything that holds one of the query's lexemes; the rest score zero."""

    def __init__(self, weights: Mapping[str, float], postings: Postings, totals: Totals) -> None:
        lexemes = list(postings.entries)
        lists = [postings.entries[lexeme] for lexeme in lexemes]
        sizes = np.array([len(entries) for entries in lists], dtype=np.int64)
        entries = np.frombuffer(b"".join(each.data for each in lists), ENTRY)
        column = np.repeat(np.arange(len(lexemes)), sizes)
        weight = np.array([weights[lexeme] for lexeme in lexemes])
        counts = arrays.counts_of(entries).astype(float)

        self.passages, row = np.unique(arrays.passages_of(entries), return_inverse=True)
        frequency = np.array([postings.frequency[lexeme] for lexeme in lexemes])
        rarity = weight * _idf(frequency, totals.passages)
        relative_length = arrays.lengths_of(entries) * (totals.passages / max(totals.length, 1))
        shares: Floats | float = 1.0
        if postings.shares:
            shares = np.concatenate(
                [postings.shares.get(x, np.ones(n)) for x, n in zip(lexemes, sizes, strict=True)]
            )
        gains = rarity[column] * shares * _saturate(counts, relative_length, K1, B)
        self._scores = np.bincount(row, gains, len(self.passages))
        self._mean, self._spread = _moments(self._scores, totals.passages)

        # Words that the memory has never seen count against every passage.
        unseen = sum(each for lexeme, each in weights.items() if lexeme not in postings.frequency)
        among = max(totals.passages, FEWEST_FOR_RARITY)
        worth, rarest = weight * _idf(frequency, among), _idf(np.ones(1), among)[0]
        asked = worth.sum() + unseen * rarest
        # No passage could hold a whole prompt, so words past a question's length count for less.
        asked = min(asked, np.sqrt(asked * QUESTION_WORDS * rarest))
        self._coverage = np.bincount(row, worth[column] * shares, len(self.passages)) / max(
            asked, 1e-9
        )

        self._threads = ThreadScores(
            entries["thread"].astype(np.int64), column, counts * shares, weight, totals
        )

    def best(self, count: int, among: Ids | None) -> Ids:
        """The best passages, the newer first among equals."""
        ids, scores = self.passages, self._scores
        if among is not None:
            allowed = np.isin(ids, among, assume_unique=True)
            ids, scores = ids[allowed], scores[allowed]
        if len(ids) > count:
            contending = scores >= np.partition(scores, -count)[-count]
            ids, scores = ids[contending], scores[contending]
        return ids[np.lexsort((-ids, -scores))[:count]]

    def raw(self, passages: Ids) -> Floats:
        return look_up(self.passages, self._scores, passages)

    def standard(self, passages: Ids) -> Floats:
        """z-scores over the whole memory."""
        return (self.raw(passages) - self._mean) / self._spread

    def coverage(self, passages: Ids) -> Floats:
        """The share of the query, by rarity of its words, that each passage holds."""
        return look_up(self.passages, self._coverage, passages)

    def of_threads(self, threads: Ids, lengths: Floats) -> Floats:
        return self._threads.standard(arrays.as_in_entries(threads), lengths)


class ThreadScores:
    """A thread is scored as one document, summed from its passages' entries."""

    def __init__(
        self, threads: Ids, column: Ids, counts: Floats, weight: Floats, totals: Totals
    ) -> None:
        # One cell for each thread and lexeme that meet.
        width = max(len(weight), 1)
        cells, cell = np.unique(threads * width + column, return_inverse=True)
        self._counts = np.bincount(cell, counts, len(cells))
        self._threads, lexeme = np.divmod(cells, width)
        row = np.cumsum(np.diff(self._threads, prepend=-1) > 0) - 1
        total = max(totals.threads, int(row.max(initial=0)) + 1)
        self._usual_length = max(totals.length, 1) / total
        self._rarity = (weight * _idf(np.bincount(lexeme, minlength=len(weight)), total))[lexeme]
        # Lengths are read only for candidates, so the spread is that of threads of usual length.
        gains = self._rarity * _saturate(self._counts, 1.0, THREAD_K1, THREAD_B)
        self._mean, self._spread = _moments(np.bincount(row, gains), total)

    def standard(self, threads: Ids, lengths: Floats) -> Floats:
        wanted, first, row = np.unique(threads, return_index=True, return_inverse=True)
        cells = np.isin(self._threads, wanted)
        owner = np.searchsorted(wanted, self._threads[cells])
        relative_length = lengths[first][owner] / self._usual_length
        saturated = _saturate(self._counts[cells], relative_length, THREAD_K1, THREAD_B)
        scores = np.bincount(owner, self._rarity[cells] * saturated, len(wanted))
        return np.asarray((scores[row] - self._mean) / self._spread)


def look_up(sorted_keys: Ids, values: NDArray[Any], wanted: Ids) -> Floats:
    """The values of the wanted keys, and zero for keys that are absent."""
    found = np.zeros(len(wanted))
    if len(sorted_keys):
        places = np.searchsorted(sorted_keys, wanted).clip(max=len(sorted_keys) - 1)
        present = sorted_keys[places] == wanted
        found[present] = values[places[present]]
    return found


def _idf(frequency: NDArray[Any], total: int) -> Floats:
    return np.asarray(np.log(1 + (np.maximum(total - frequency, 0) + 0.5) / (frequency + 0.5)))


def _saturate(counts: NDArray[Any], relative_length: Floats | float, k1: float, b: float) -> Floats:
    return np.asarray(counts * (k1 + 1) / (counts + k1 * (1 - b + b * relative_length)))


def _moments(scores: NDArray[Any], total: int) -> tuple[float, float]:
    """Mean and spread over `total` items, of which those not in `scores` are zero."""
    total = max(total, len(scores), 1)
    mean = scores.sum() / total
    spread = np.sqrt(max(np.square(scores).sum() / total - mean**2, 0))
    # Where all score nearly the same, the differences are noise and must not be magnified.
    return float(mean), float(max(spread, 0.25 * mean, 1e-9))
