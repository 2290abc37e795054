"""The score that clients see: how likely it is that a hit's conversation holds the answer.

Ranking uses z-scores, which mean nothing in a memory of three notes. So this is a logistic
model of the raw evidence. docs/design/benchmarks.md says how it was fitted, and how well it holds.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from memories.embedding.base import Floats
from memories.search.arrays import Ids
from memories.search.ranking import Ranking

# With no shared word or date, a passage less similar than this is unrelated, however few there are.
_LEAST_SIMILARITY = 0.15
# So is one that falls this far short of chance, unless it has this much of the query.
_LEAST_MARGIN, _ENOUGH_COVERAGE = -0.6, 0.3
_WITH_MEANING = {
    "always": 0.25,
    "similarity": 2.8,
    "unlikeness": -10.0,
    "usual_similarity": -2.2,
    "coverage": 1.7,
    "size": -1.65,
    "lead": 3.75,
    "lag": -0.35,
    "thread": 0.22,
    "nearness": 2.2,
}
_BY_WORDS_ALONE = {
    "always": -3.3,
    "root_of_coverage": 6.6,
    "size": -1.15,
    "lead_by_words": 6.9,
    "lag": -0.65,
    "nearness": 1.9,
}
# What has every word of a query is what was asked for, however many other passages have them too.
_BY_EVERY_WORD = {"always": -8.5, "own_coverage": 10.0, "lag": -0.65}
# An identifier means nothing to the model, so words alone can still carry a hit, at this cost.
_WORDS_HANDICAP = 3
# A turn may lean on a better one of its conversation, by this share of its own evidence.
_LENT = 0.5
# How close the nearest passage comes by chance alone, by log10 of the number of passages.
_CHANCE = {0: 0.27, 1.3: 0.47, 2.8: 0.84, 5: 1.0}
_COVERAGE_WEIGHT = 0.65
# For all that is from the time asked about, when nothing else is asked.
_OF_THAT_TIME = 2.5


def scores(ranking: Ranking, count: int, passages: int, *, by_time_alone: bool) -> list[float]:
    """For the first hits in order, as far as they are worth returning. No two are equal."""
    places = ranking.order[:count]
    if not len(places):
        return []
    signs = evidence(ranking, places, passages)
    by_words = _weighed(signs, _BY_WORDS_ALONE)
    logits = np.fmax(_weighed(signs, _WITH_MEANING), by_words - _WORDS_HANDICAP)
    logits = np.where(np.isnan(signs["similarity"]), by_words, logits)
    logits = np.maximum(logits, _weighed(signs, _BY_EVERY_WORD))
    if by_time_alone:
        logits = np.where(ranking.nearness[places] == 1, _OF_THAT_TIME, logits.clip(max=0))
    logits = logits[: len(np.trim_zeros(_is_related(ranking, passages)[places], "b"))]
    return falling(_pooled(1 / (1 + np.exp(-logits.clip(min=-9)))))


def evidence(ranking: Ranking, places: Ids, passages: int) -> dict[str, Floats]:
    threads, thread = np.unique(ranking.found.thread, return_inverse=True)

    def best_of_threads(values: Floats) -> Floats:
        best = np.full(len(threads), -np.inf)
        np.fmax.at(best, thread, values)
        return best

    def helped(values: Floats) -> Floats:
        own = values[places]
        return np.asarray(
            np.minimum(best_of_threads(values)[thread[places]], own + _LENT * abs(own))
        )

    totals = best_of_threads(ranking.total)
    own, best = helped(ranking.total), totals.max()
    # Two conversations may both be right, so a lead is counted over the third.
    third = min(max(np.sort(totals)[-3], 0) if len(totals) > 2 else 0, best)
    scale = max(best, 6)
    # The larger the memory, the closer its nearest passage comes by chance.
    size = min(np.log10(max(passages, 1)), 4)
    # Among a few notes, what is usual and who leads say little.
    reliance = min(size / 2, 1)
    similarity = helped(ranking.similarity).clip(max=1.5)
    coverage = helped(ranking.coverage).clip(0, 1)
    lead = (own - third) / scale * reliance
    every = np.ones(len(places))
    return {
        "always": every,
        "similarity": similarity,
        "unlikeness": (0.6 - similarity).clip(min=0),
        "usual_similarity": ranking.usual_similarity * reliance * every,
        "coverage": coverage,
        "own_coverage": ranking.coverage[places].clip(0, 1),
        "root_of_coverage": np.sqrt(coverage),
        "size": size * every,
        "lead": lead,
        # Where few passages have any of the words, one stray word would make a leader.
        "lead_by_words": lead * np.sqrt(coverage),
        "lag": (2 * best - own - ranking.total[places]) / scale * reliance,
        "thread": ranking.parts.get("thread", 0 * ranking.total)[places].clip(0, 12),
        # To be from the right time says nothing of a passage on something else.
        "nearness": ranking.nearness[places] * (2 * np.fmax(coverage, similarity - 0.3)).clip(0, 1),
    }


def margin(ranking: Ranking, passages: int) -> Floats:
    """How far meaning and words together stand above what chance gives in a memory of this size."""
    chance = np.interp(np.log10(max(passages, 1)), [*_CHANCE], [*_CHANCE.values()])
    return np.asarray(ranking.similarity + _COVERAGE_WEIGHT * ranking.coverage - chance)


def falling(chances: Iterable[float]) -> list[float]:
    """Rounded, and each a little below the one before, so that a cut can fall anywhere."""
    rounded: list[float] = []
    for chance in chances:
        above = rounded[-1] if rounded else 1
        highest = above - 0.001 if above > 0.1 else above * 0.99
        rounded.append(float(f"{min(chance, highest):.3g}"))
    return rounded


def _is_related(ranking: Ranking, passages: int) -> NDArray[np.bool_]:
    has_a_sign = (ranking.coverage > 0) | (ranking.similarity >= _LEAST_SIMILARITY)
    is_noise = (margin(ranking, passages) < _LEAST_MARGIN) & (ranking.coverage < _ENOUGH_COVERAGE)
    return np.asarray((has_a_sign & ~is_noise) | (ranking.nearness == 1))


def _weighed(signs: dict[str, Floats], weights: dict[str, float]) -> Floats:
    return np.asarray(np.array(list(weights.values())) @ [signs[name] for name in weights])


def _pooled(chances: Floats) -> list[float]:
    """Where a later hit looks better than an earlier one, both get their mean."""
    runs: list[tuple[float, int]] = []
    for chance in chances.tolist():
        total, count = chance, 1
        while runs and runs[-1][0] / runs[-1][1] < total / count:
            earlier_total, earlier_count = runs.pop()
            total, count = total + earlier_total, count + earlier_count
        runs.append((total, count))
    return [total / count for total, count in runs for _ in range(count)]
