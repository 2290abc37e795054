"""A memory's words, in a form that can be searched for a piece of one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

# Of a piece that is in very many words, no more places are tried.
_MOST_PLACES = 5000
# Vowel marks, with the alef that carries one at the end of a word, and the stretching stroke.
_POINTS = re.compile("\u064b\u0627|\u0627\u064b|[\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
# Letters that Arabic writers use for one another.
_ALIKE = str.maketrans("أإآٱىة", "اااايه")
_POINTED = re.compile("[\u0591-\u05c7\u0640\u064b-\u065f\u0670أإآٱىة]")


def unpointed(word: str) -> str:
    """An Arabic or Hebrew word in its plainest spelling."""
    return _POINTS.sub("", word).translate(_ALIKE)


class Words:
    """Lexemes in one string, with a space on both sides of each, which is quick to search."""

    def __init__(self, lexemes: str) -> None:
        self._spellings: dict[str, set[str]] = defaultdict(set)
        if not lexemes.isascii() and _POINTED.search(lexemes):
            for lexeme in set(lexemes.split()):
                self._spellings[unpointed(lexeme)].add(lexeme)
            lexemes = " ".join(self._spellings)
        self._text = f" {lexemes} "

    def around(self, piece: str) -> Iterator[tuple[str, str, str]]:
        text, at = self._text, -1
        for _ in range(_MOST_PLACES):
            if (at := text.find(piece, at + 1)) < 0:
                return
            start, end = text.rfind(" ", 0, at + 1) + 1, text.find(" ", at + 1)
            word = text[start:end]
            if word.isalpha():
                for lexeme in self._spellings.get(word, [word]):
                    yield text[start:at], lexeme, text[at + len(piece) : end]


@dataclass(frozen=True)
class Vocabulary:
    lists: tuple[Words, ...]
    has_markers: bool

    def around(self, piece: str) -> Iterator[tuple[str, str, str]]:
        """Each lexeme that holds the piece, between its letters before and after the piece.

        A space at either end of the piece stands for that end of the word.
        """
        for words in self.lists:
            yield from words.around(piece)
