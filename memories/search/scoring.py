"""Fuse the legs into one order."""

from enum import StrEnum

import numpy as np

from memories.embedding.base import Floats
from memories.search.arrays import Candidates
from memories.search.dates import When
from memories.search.keywords import KeywordScores

VECTOR_WEIGHT = 2.2
# For a query in a script that the model was not trained on.
FOREIGN_SCRIPT_SHARE = 0.1
PREVIOUS_WEIGHT = 0.3
NEXT_WEIGHT = 0.2
THREAD_WEIGHT = 1.2
# What is from the time asked about gains this much, and doubles its match up to this share of
# the best one.
DATE_WEIGHT = 2.5
DATE_SHARE = 0.5
# People misremember dates, so a near miss gains a part of that, which fades within a month.
NEAR_MISS = 0.5
LONGEST_FADE_SECONDS = 30 * 86_400
# With this share of the best match's total, a passage is an answer too, and may be the latest.
CONTENDING = 0.55
# In a memory of a few notes, the measured spread would magnify meaningless differences.
LEAST_COSINE_SPREAD = 0.06
RRF_K = 60


class Fusion(StrEnum):
    SCORE = "score"
    RRF = "rrf"
    KEYWORD = "keyword"
    VECTOR = "vector"


def contributions(
    fusion: Fusion,
    found: Candidates,
    keywords: KeywordScores,
    *,
    cosine_sample: Floats,
    understood: bool,
    when: When | None,
) -> dict[str, Floats]:
    """The named parts whose sum ranks each candidate."""
    bm25 = keywords.raw(found.passage)
    if fusion == Fusion.KEYWORD:
        return {"keyword": bm25}
    if fusion == Fusion.VECTOR:
        return {"vector": np.nan_to_num(found.cosine, nan=-1)}
    if fusion == Fusion.RRF:
        matched = np.where(bm25 > 0, bm25, np.nan)
        return {"keyword": _reciprocal_rank(matched), "vector": _reciprocal_rank(found.cosine)}

    keyword = keywords.standard(found.passage)
    weight = VECTOR_WEIGHT * (1 if understood else FOREIGN_SCRIPT_SHARE)
    vector = weight * _standard_cosine(found.cosine, cosine_sample, keyword)
    parts = {
        "keyword": keyword,
        "vector": vector,
        "neighbours": _support(found, keyword + vector),
        "thread": THREAD_WEIGHT * keywords.of_threads(found.thread, found.thread_length),
    }
    return parts | {"date": _timeliness(found.time, np.sum(list(parts.values()), axis=0), when)}


def nearness(times: Floats, when: When | None) -> Floats:
    """1 inside the window, and fading outside it. All is near to a bare "what is the latest?"."""
    if when is None or (window := when.window) is None:
        return np.full(len(times), float(bool(when and not when.has_subject)))
    start, end = window.start.timestamp(), window.end.timestamp()
    outside = np.maximum(start - times, times - end).clip(min=0)
    fading = NEAR_MISS * np.exp(-2 * outside / min(end - start, LONGEST_FADE_SECONDS))
    return np.where((start <= times) & (times < end), 1, fading)


def _timeliness(times: Floats, match: Floats, when: When | None) -> Floats:
    if when is None or not len(times):
        return np.zeros(len(times))
    best = max(match.max(), 1)
    if when.window:
        # With nothing else to go by, all of that time comes before anything else.
        gain = match.clip(0, DATE_SHARE * best) if when.has_subject else np.ptp(match) / NEAR_MISS
        return (DATE_WEIGHT + gain) * nearness(times, when)
    contends = (match >= CONTENDING * best) | (not when.has_subject)
    later = np.searchsorted(np.unique(times[contends]), times) + 1
    return np.where(contends, best - match + DATE_WEIGHT * later / later.max(), 0)


def _standard_cosine(cosine: Floats, sample: Floats, keyword: Floats) -> Floats:
    known = ~np.isnan(cosine)
    if not len(sample) or not known.any():
        return np.zeros(len(cosine))
    standard = (cosine - sample.mean()) / max(float(sample.std()), LEAST_COSINE_SPREAD)
    # A fresh passage has no vector yet. Its keywords stand in, or it would lose to older ones.
    return np.where(known, standard, keyword.clip(0, max(standard[known].max(), 0)))


def _support(found: Candidates, own: Floats) -> Floats:
    """An answer often shares no word with the question, but the turn before it does."""
    adjacent = (np.diff(found.thread) == 0) & (np.diff(found.position) == 1)
    # Parts of one long event are no witnesses for each other: length alone would win.
    adjacent &= np.diff(found.text_digest) != 0
    support = np.zeros(len(own))
    support[1:] += PREVIOUS_WEIGHT * own[:-1] * adjacent
    support[:-1] += NEXT_WEIGHT * own[1:] * adjacent
    return support


def _reciprocal_rank(scores: Floats) -> Floats:
    ranks = np.argsort(np.argsort(-scores, kind="stable")) + 1
    return np.where(np.isnan(scores), 0, 1 / (RRF_K + ranks))
