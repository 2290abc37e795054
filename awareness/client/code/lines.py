"""Know some lines of a file again by their hashes, whatever their indentation and line ends."""

import codecs
import zlib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple, Self

from awareness.client.git.place import relative

MOST_BYTES = 4 * 2**20
# Shorter lines than this are the same in two files by chance.
_TELLING_BYTES = 30
# How much a changed passage is thought to have grown, at most.
_GROWTH = 50
_NO_LINE = "none"


class Fingerprint(NamedTuple):
    whole: str
    # Of single lines. `before` and `after` are the nearest that are not blank.
    before: str
    first: str
    last: str
    after: str
    # Whether its file had the same lines twice.
    has_twin: bool

    @classmethod
    def read(cls, text: str) -> Self:
        return cls(text[:16], text[16:20], text[20:24], text[24:28], text[28:32], text[32:] == "t")

    def __str__(self) -> str:
        return "".join(self[:5]) + "t" * self.has_twin


class Lines:
    """A file's lines. Places are counted from 0, and a passage is a range of them."""

    def __init__(self, data: bytes) -> None:
        self._lines = [each.strip() for each in data.removeprefix(codecs.BOM_UTF8).splitlines()]

    @classmethod
    def at(cls, top: Path, path: str) -> Self | None:
        """None unless it is an ordinary file within the project."""
        with suppress(OSError):
            if (inside := relative(top, path)) and (file := top / inside).is_file():
                return cls(file.read_bytes()) if file.stat().st_size <= MOST_BYTES else None
        return None

    def __len__(self) -> int:
        return len(self._lines)

    def text(self, passage: range) -> bytes:
        return b"\n".join(self._lines[passage.start : passage.stop])

    def holds(self, passage: range, wanted: Fingerprint) -> bool:
        return passage.stop <= len(self) and _whole(self.text(passage)) == wanted.whole

    def fingerprint(self, passage: range) -> Fingerprint:
        places = (self._before(passage), passage[0], passage[-1], self._after(passage))
        before, first, last, after = map(self._mark, places)
        own = Fingerprint(_whole(self.text(passage)), before, first, last, after, has_twin=False)
        return own._replace(has_twin=any(x != passage for x in self._copies(own, len(passage))))

    def find(self, wanted: Fingerprint, was: range, *, is_own_file: bool) -> range | None:
        """Lines that could be there by chance count only beside one of their old neighbours."""
        copies = {x: self._neighbours(x, wanted) for x in self._copies(wanted, len(was))}
        if not copies:
            return None
        best = min(copies, key=lambda each: (-copies[each], abs(each.start - was.start)))
        is_telling = is_own_file or len(self.text(best)) >= _TELLING_BYTES
        return best if copies[best] or (is_telling and not wanted.has_twin) else None

    def guess(self, wanted: Fingerprint, was: range) -> range:
        """Where a passage that has changed seems to be now, by its ends and its neighbours."""
        following = (self._after(range(x, x + 1)) for x in self._marked(wanted.before))
        start = self._likeliest(wanted.first, {*following}, was.start, range(len(self)))
        preceding = (self._before(range(x, x + 1)) for x in self._marked(wanted.after))
        reach = range(start, min(start + len(was) + _GROWTH, len(self)))
        last = self._likeliest(wanted.last, {*preceding}, start + len(was) - 1, reach)
        return range(start, last + 1)

    def _likeliest(self, mark: str, by_neighbour: set[int], expected: int, among: range) -> int:
        own = {*self._marked(mark)}
        for places in (own & by_neighbour, own | by_neighbour):
            if found := [each for each in places if each in among]:
                return min(found, key=lambda each: abs(each - expected))
        return min(expected, among[-1])

    def _copies(self, wanted: Fingerprint, length: int) -> Iterator[range]:
        passages = (range(start, start + length) for start in self._marked(wanted.first))
        return (x for x in passages if self._mark(x[-1]) == wanted.last and self.holds(x, wanted))

    def _neighbours(self, passage: range, wanted: Fingerprint) -> int:
        """How many of its old ones it has."""
        before, after = self._mark(self._before(passage)), self._mark(self._after(passage))
        return (before == wanted.before != _NO_LINE) + (after == wanted.after != _NO_LINE)

    def _before(self, passage: range) -> int:
        return next((x for x in reversed(range(passage.start)) if self._lines[x]), -1)

    def _after(self, passage: range) -> int:
        return next((x for x in range(passage.stop, len(self)) if self._lines[x]), len(self))

    def _mark(self, place: int) -> str:
        return _mark(self._lines[place]) if 0 <= place < len(self) else _NO_LINE

    def _marked(self, mark: str) -> list[int]:
        with suppress(ValueError):
            wanted, sums = int(mark, 16), map(zlib.crc32, self._lines)
            return [place for place, each in enumerate(sums) if each & 0xFFFF == wanted]
        return []


def _mark(line: bytes) -> str:
    return f"{zlib.crc32(line) & 0xFFFF:04x}"


def _whole(text: bytes) -> str:
    return blake2b(text, digest_size=8).hexdigest()
