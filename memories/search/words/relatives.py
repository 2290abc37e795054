"""Read a query's postings, with those of each word's relatives merged into the word's own."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memories.embedding.base import Floats
from memories.models import Memory
from memories.search.analysis import stem
from memories.search.arrays import ENTRY, Postings, passages_of
from memories.search.index import postings, vocabulary
from memories.search.words import compounds, hashes, languages, particles
from memories.search.words.kin import Kin

# How much of a match a relative is, so that the word itself comes first.
SHARE = 0.85
SHARE_BESIDE_A_HOST = 0.1
_OTHER_LETTER = re.compile("[À-ÿ\u0590-\u06ff가-힣]")
_NORTHERN_LETTER = re.compile("[äöüßåæø]", re.IGNORECASE)


def read(
    memory: Memory, weights: Mapping[str, float], text: str, *, exact: bool = False
) -> Postings:
    """Like `postings.read`, for the lexemes of `text`.

    The relatives that matched are given a frequency too, so that excerpts can show them.
    """
    found, kin = _read_and_find_kin(memory, weights, text, exact)
    kin += _kin_of_hashes(memory, text)
    # A word that is too common to have been read needs no more matches.
    unread = found.frequency.keys() - found.entries.keys()
    kin = [each for each in kin if each.words and each.lexeme in weights.keys() - unread]
    if not kin:
        return found
    wanted = {word for each in kin for word in (*each.words, *each.hosts)}
    theirs = postings.read_many(memory, wanted, exact=exact)
    return _merged(found, _without_english(memory, kin, theirs), theirs)


def _read_and_find_kin(
    memory: Memory, weights: Mapping[str, float], text: str, exact: bool
) -> tuple[Postings, list[Kin]]:
    foreign = languages.has_compounds(text)
    any_word = foreign or languages.is_unclear(text)
    words = languages.words_of(text) if any_word or _OTHER_LETTER.search(text) else []
    # These are not English, whatever the rest of the query is.
    sure = compounds.candidates([word for word in words if _NORTHERN_LETTER.search(word)])
    parts = compounds.candidates(words) if any_word else sure
    attached = particles.candidates(words)
    if not (parts or attached):
        return postings.read(memory, weights, exact=exact), []

    needed = bool(foreign or sure or attached)
    found, stored = vocabulary.read_with_postings(
        memory, weights, markers=languages.MARKERS, needed=needed, exact=exact
    )
    slight = languages.function_lexemes(text) if needed else set()
    kin: list[Kin] = []
    for word in parts:
        known, is_foreign = stem(word) in found.frequency, foreign or word in sure
        if stem(word) not in slight and (is_foreign or stored.has_markers or not known):
            kin += compounds.kin(word, stored, known=known, foreign=is_foreign)
    for lexeme in attached:
        if lexeme not in slight:
            kin += particles.kin(lexeme, stored, known=lexeme in found.frequency)
    return found, [each for each in kin if stored.has_markers or not each.doubtful]


def _kin_of_hashes(memory: Memory, text: str) -> list[Kin]:
    if not (given := hashes.candidates(text)):
        return []
    shorter = {start for each in given for start in hashes.shorter(each)}
    stored = vocabulary.starting_with(memory, hashes.starts(given), also=shorter)
    return [kin for each in given for kin in hashes.kin(each, stored)]


def _without_english(memory: Memory, kin: list[Kin], theirs: Postings) -> list[Kin]:
    """Keep a doubtful relative only if the newest passage that holds it is not English."""
    doubted = {word for each in kin if each.doubtful for word in each.words} & theirs.entries.keys()
    newest = {word: int(passages_of(theirs.entries[word]).max()) for word in doubted}
    marked = vocabulary.holding(memory, newest.values(), languages.MARKERS) if newest else set()
    cleared = {word for word, passage in newest.items() if passage in marked}
    kin = [
        Kin(each.lexeme, [cleared.intersection(part) for part in each.parts])
        if each.doubtful
        else each
        for each in kin
    ]
    return [each for each in kin if all(theirs.entries.keys() & part for part in each.parts)]


def _merged(found: Postings, kin: list[Kin], theirs: Postings) -> Postings:
    matches = defaultdict(list)
    for each in kin:
        matches[each.lexeme].append(_matches(each, theirs))
    shown = {word for each in kin for word in each.words} & theirs.entries.keys()
    frequency = {word: theirs.frequency[word] for word in shown} | found.frequency
    merged = Postings(frequency, dict(found.entries))
    for lexeme, lists in matches.items():
        own = _entries(found, [lexeme])
        entries = _joined([own, *(each for each, _ in lists)])
        shares = np.concatenate([np.ones(len(own)), *(each for _, each in lists)])
        # Each passage keeps its best match.
        order = np.argsort(-shares, kind="stable")
        kept = order[np.unique(passages_of(entries)[order], return_index=True)[1]]
        merged.entries[lexeme], merged.shares[lexeme] = entries[kept], shares[kept]
        more = int((shares[kept] == SHARE).sum())
        frequency[lexeme] = max(found.frequency.get(lexeme, 0) + more, 1)
    return merged


def _matches(kin: Kin, theirs: Postings) -> tuple[NDArray[Any], Floats]:
    """The entries of the relatives, and how much of a match each one's passage is."""
    parts = [_entries(theirs, part) for part in kin.parts]
    entries = _joined(parts)
    passages = passages_of(entries)
    held = np.mean([np.isin(passages, passages_of(part)) for part in parts], axis=0)
    beside_a_host = np.isin(passages, passages_of(_entries(theirs, kin.hosts)))
    # Half of a compound says much less than half as much, since its parts are commoner than it.
    return entries, np.where(beside_a_host, SHARE_BESIDE_A_HOST, SHARE) * held**2


def _entries(found: Postings, lexemes: Iterable[str]) -> NDArray[Any]:
    return _joined([found.entries[each] for each in sorted(lexemes) if each in found.entries])


def _joined(lists: Sequence[NDArray[Any]]) -> NDArray[Any]:
    # np.concatenate would change the order of the bytes.
    return np.frombuffer(b"".join(each.tobytes() for each in lists), ENTRY)
