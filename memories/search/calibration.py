"""The score that clients see: 0 to 1, and comparable between queries and memories.

Clients drop hits below 0.5 or 0.6. Ranking uses z-scores, which mean nothing in a memory of
three notes, so this uses the raw evidence: the cosine, and how much of the query is there.
"""

import numpy as np

from memories.embedding.base import Floats

# Below this a hit is noise, and is not returned.
FLOOR = 0.05
# How close the nearest passage comes by chance alone, by log10 of the number of passages.
_CHANCE = {0: 0.27, 1.3: 0.47, 2.8: 0.84, 5: 1.0}
_COVERAGE_WEIGHT = 0.65
# With no shared word or date, a passage less similar than this is unrelated, however few there are.
_LEAST_SIMILARITY = 0.15


def confidence(similarity: Floats, coverage: Floats, nearness: Floats, passages: int) -> Floats:
    """`similarity` is on the gauge's scale, and NaN where there is no vector to go by."""
    chance = np.interp(np.log10(max(passages, 1)), [*_CHANCE], [*_CHANCE.values()])
    by_words = 10 * (coverage - 0.3)
    by_both = 5 * (similarity + _COVERAGE_WEIGHT * coverage - chance)
    # An identifier means nothing to the model, so words alone can still carry a hit.
    evidence = np.where(np.isnan(similarity), by_words, np.maximum(by_both, by_words - 3))
    unrelated = (similarity < _LEAST_SIMILARITY) & (coverage == 0) & (nearness < 0.5)
    return np.where(unrelated, 0, 1 / (1 + np.exp(-(evidence + 0.5 * nearness))))


def never_rising(scores: Floats) -> Floats:
    """A hit that ranks above another is at least as good, whatever its own words show."""
    return np.maximum.accumulate(scores[::-1])[::-1]
