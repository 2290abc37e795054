"""A commit, a digest or a UUID is found by its start, and its start by the whole."""

import re
from collections.abc import Iterator
from string import hexdigits

from memories.search.analysis import MAX_LEXEME_CHARS, analyse, stem
from memories.search.words.kin import Kin

LEAST_CHARS = 7
HASHES_PER_QUERY = 8

_HASH = re.compile(
    rf"""(?<![0-9A-Za-z]) (?:0x)?
    (?: [0-9A-Fa-f]{{8}} (?:-[0-9A-Fa-f]{{4}}){{0,3}} -[0-9A-Fa-f]{{1,12}}
      | [0-9A-Fa-f]{{{LEAST_CHARS},}}+ )
    (?![0-9A-Za-z])""",
    re.VERBOSE,
)
# Shorter runs of digits are numbers, and 1000000 is not short for 10000000.
_NUMBER = re.compile(r"[\d-]{1,23}")
# One short commit in 27 is all digits. In a longer query than this, digits are taken for a number.
_SHORT_QUERY_CHARS = 80
_HEX_AS_ZERO = bytes.maketrans(hexdigits.encode(), b"0" * len(hexdigits))


def in_lower_case(text: str) -> str:
    """The analyser would cut a hash at each capital, as it does a name in camel case."""
    return _HASH.sub(lambda found: found[0].lower(), text) if _may_hold_one(text) else text


def candidates(text: str) -> list[str]:
    found = _HASH.findall(text) if _may_hold_one(text) else []
    if len(text) > _SHORT_QUERY_CHARS:
        found = [each for each in found if not _NUMBER.fullmatch(each)]
    return list(dict.fromkeys(each.lower()[:MAX_LEXEME_CHARS] for each in found))[:HASHES_PER_QUERY]


def shorter(whole: str) -> set[str]:
    """The lexemes of its starts. The stemmer takes an "e" or an "ed" off a hash too."""
    starts = (whole[:end] for end in range(LEAST_CHARS, len(whole)))
    if _NUMBER.fullmatch(whole):
        return set()
    return {start if "-" in start else stem(start) for start in starts}


def starts(hashes: list[str]) -> set[str]:
    """`kin` must be given the stored lexemes that have these starts."""
    return {*hashes, *(_first_group(each) for each in hashes if "-" in each)}


def kin(given: str, stored: set[str]) -> Iterator[Kin]:
    longer = {word for word in stored if word.startswith(given) and not _NUMBER.fullmatch(word)}
    # Ids that are made from the time share their first group, which is a lexeme of each.
    others = {word for word in stored if "-" in given and word.startswith(_first_group(given))}
    for lexeme in set(analyse(given)):
        yield Kin(lexeme, [longer])
        yield Kin(lexeme, [shorter(given) & stored], hosts=others)


def _first_group(uuid: str) -> str:
    return uuid[: uuid.index("-") + 1]


def _may_hold_one(text: str) -> bool:
    """Most queries hold none, and this says so much sooner than the pattern."""
    return b"0" * LEAST_CHARS in text.encode(errors="replace").translate(_HEX_AS_ZERO)
