"""The score that clients see: 0 to 1, and comparable between queries and memories.

Clients drop hits below 0.5 or 0.6. Ranking uses z-scores, which mean nothing in a memory of
three notes, so this uses the raw evidence: the cosine, and how much of the query is there.
"""

import numpy as np

from memories.embedding.base import Floats

# Below this a hit is noise, and is not returned.
FLOOR = 0.1


def confidence(cosine: Floats, coverage: Floats, nearness: Floats, passages: int) -> Floats:
    """`cosine` is NaN where there is none, or where the model cannot read the query."""
    # The more passages there are, the closer the nearest comes by chance alone.
    chance = 0.17 + 0.085 * np.log10(max(passages, 1))
    by_words = 9 * (coverage - 0.27)
    by_both = 10 * (0.02 + 0.541 * cosine + 0.35 * coverage - chance)
    evidence = np.where(np.isnan(cosine), by_words, np.maximum(by_both, by_words - 2))
    return np.asarray(1 / (1 + np.exp(-(evidence + 0.75 * nearness))))


def never_rising(scores: Floats) -> Floats:
    """A hit that ranks above another is at least as good, whatever its own words show."""
    return np.maximum.accumulate(scores[::-1])[::-1]
