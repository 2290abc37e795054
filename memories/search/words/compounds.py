"""A compound is found by one of its parts, and the parts by the compound.

There is no dictionary: the words that the memory holds say where a compound can be cut.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache

from memories.search.analysis import STOP_WORDS, folded, stem
from memories.search.words.kin import Kin
from memories.search.words.stored import Vocabulary

WORDS_PER_QUERY = 12
COMPOUNDS_PER_WORD = 100
LEAST_PART = 4
# Few English stems are this long, so such a word is taken for a compound in any text.
SURELY_COMPOUND = 11

# Linking letters, plurals, articles and cases of German, Dutch, the Scandinavian languages and
# Finnish. The index stems every word in Latin letters as if it were English, which leaves them on.
_ENDINGS = frozenset(
    """e n s t a en er es et ar or na ne ns em ern ens ene ets ers erne erna arna orna
    den det ssa sta lla lta lle ksi""".split()  # noqa: SIM905
)
_LONGEST_ENDING = max(map(len, _ENDINGS))
_WORD = re.compile("[a-z]{3,40}")


def candidates(words: Collection[str]) -> list[str]:
    """The words of a query that are worth looking for, folded. The longest say the most."""
    plain = {word for word in map(folded, words) if _WORD.fullmatch(word)} - STOP_WORDS
    return sorted(plain, key=lambda word: (-len(word), word))[:WORDS_PER_QUERY]


def kin(word: str, stored: Vocabulary, *, known: bool, foreign: bool) -> Iterator[Kin]:
    """`known` says that the memory holds the word itself, and `foreign` that it is not English."""
    lexeme = stem(word)
    if known and len(word) < LEAST_PART:
        return
    holders = sorted(_holders(word, stored) - {lexeme}, key=lambda each: (len(each), each))
    holders = holders[:COMPOUNDS_PER_WORD]
    sure = {each for each in holders if foreign or (not known and _is_plain_compound(each, word))}
    yield Kin(lexeme, [sure])
    yield Kin(lexeme, [set(holders) - sure], doubtful=True)
    if parts := _split(word, stored):
        is_sure = foreign or (not known and len(lexeme) >= SURELY_COMPOUND)
        yield Kin(lexeme, parts, doubtful=not is_sure)


def _holders(word: str, stored: Vocabulary) -> set[str]:
    """The stored words that start with the word, end with it, or have it in their middle."""
    roots = {word, stem(word), *(root for root in _roots(word) if len(root) > LEAST_PART)}
    root = min(roots, key=len)
    found = {
        each for before, each, after in stored.around(root) if _may_be_a_part(before, root, after)
    }
    for ending in {_at_the_end(each) for each in roots}:
        if len(ending) >= LEAST_PART - 1 and not ending.startswith(root):
            # Cut to three letters, "tomaten" would be the end of "custom".
            head = 2 if len(ending) >= min(LEAST_PART, len(word) - 1) else LEAST_PART
            found |= {each for before, each, _ in stored.around(f"{ending} ") if len(before) > head}
    return found


def _may_be_a_part(before: str, root: str, after: str) -> bool:
    # Three letters stand in the middle of many words by chance.
    if len(root) < LEAST_PART and before and after:
        return min(len(before), len(after)) >= LEAST_PART
    return len(before) not in (1, 2)


def _at_the_end(word: str) -> str:
    """The stemmer cuts deeper into a long word: "zone" stays, but "zeitzone" loses its "e"."""
    lead = "tatat"
    return stem(lead + word).removeprefix(lead)


def _is_plain_compound(compound: str, word: str) -> bool:
    enough = max(SURELY_COMPOUND, len(stem(word)) + LEAST_PART)
    return len(word) > LEAST_PART and len(compound) >= enough


def _split(word: str, stored: Vocabulary) -> list[set[str]]:
    """The stored forms of each of the fewest parts that make up the word, if any do."""

    @cache
    def parts_from(start: int) -> list[set[str]]:
        rest = word[start:]
        alike = {each for _, each, _ in stored.around(f" {rest[:LEAST_PART]}")}
        alike = {each for each in alike if rest.startswith(each[:-_LONGEST_ENDING])}
        if start and (forms := _forms_among(alike, rest)):
            return [forms]
        ways = [
            [forms, *parts_from(end)]
            for end in range(len(word) - LEAST_PART, start + LEAST_PART - 1, -1)
            if alike and (forms := _forms_among(alike, word[start:end])) and parts_from(end)
        ]
        return min(ways, key=len, default=[])

    return parts_from(0) if len(word) >= 2 * LEAST_PART else []


def _forms_among(lexemes: set[str], part: str) -> set[str]:
    """Those that are the part with any ending, or none."""
    stems = {form for root in _roots(part) for form in (root, stem(root))}
    return {each for each in lexemes if each in stems or not stems.isdisjoint(_roots(each))}


def _roots(word: str) -> set[str]:
    """The word, and what is left of it without each ending that it has."""
    cuts = range(max(len(word) - _LONGEST_ENDING, LEAST_PART), len(word))
    return {word, *(word[:cut] for cut in cuts if word[cut:] in _ENDINGS)}
