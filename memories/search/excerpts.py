"""Find the part of a text that matches a query best."""

import math
from collections.abc import Collection, Mapping

from memories.search.analysis import locate


def around_best_match(text: str, lexemes: Mapping[str, float], chars: int) -> str:
    if len(text) <= chars:
        return text
    start = max(0, min(densest(text, lexemes, chars // 2) - chars // 4, len(text) - chars))
    return text[start : start + chars]


def densest(text: str, lexemes: Mapping[str, float], span: int) -> int:
    """Where the stretch of `span` characters starts that holds the most telling lexemes."""
    places = list(locate(text, set(lexemes))) if lexemes else []

    def worth(start: int) -> float:
        near = (found for place, found in places if start <= place < start + span)
        return math.fsum(lexemes[lexeme] for lexeme in set().union(*near))

    return max((place for place, _ in places), key=worth, default=0)


def around_words(text: str, stems: Collection[str], chars: int) -> str:
    """Rougher and far quicker: the whole sentences near where most of these stems begin."""
    if len(text) <= chars:
        return text
    lower = text.lower()
    places = [place for stem in stems if (place := lower.find(stem.removesuffix("i"))) >= 0]
    best = max(places, key=lambda x: sum(x <= y < x + chars // 2 for y in places), default=0)
    earliest = max(best - chars // 2, 0)
    start = max(earliest, *(text.rfind(mark, earliest, best) + 1 for mark in (". ", "\n")))
    return text[start : start + chars]
