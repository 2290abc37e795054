"""Turn a line of an export into records.

A row holds its history, so its line can be of any length. A long one is never held whole: the row
is sent with the start of its history, and the rest follows in parts.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from awareness.archive import layout
from awareness.client.importers import reading
from awareness.client.importers.reading import JSON_TOKEN, TOO_LARGE, object_of_line
from awareness.client.importers.records import Record

HISTORY = "archived_history"
PART_CHARS = 2**18
_NOT_WHOLE = "not valid JSON, or its history is not its last field"


def records(kind: str, pieces: Iterator[str], where: str) -> Iterator[Record]:
    """Raises ValueError for a line that cannot be read, or cannot be read to its end."""
    start = list(islice(pieces, 2))
    line, key = chain(start, pieces), layout.HISTORIES.get(kind)
    if not key or len(start) == 1:
        if (row := _object(line)) is not None:
            yield Record(f"archived_{kind}", row, where)
        return
    scanner = _Scanner(line)
    row = _object(scanner.fields_before(key)) or {}
    parts = _in_parts(scanner.rest_of_list())
    first = next(parts, [])
    yield Record(f"archived_{kind}", row | {key: first}, where)
    marks, after = {name: row[name] for name in layout.MARKS if name in row}, len(first)
    for part in parts:
        yield Record(HISTORY, {"of": kind, **marks, "after": after, key: part}, where)
        after += len(part)


def _object(pieces: Any) -> dict[str, Any] | None:
    # No row is large apart from its history, however large the archive is.
    return object_of_line(pieces, stored_bytes=0)


def _in_parts(items: Iterator[str]) -> Iterator[list[Any]]:
    """The same line always gives the same parts, which lets an import go on where one stopped."""
    part, size = [], 0
    for item in items:
        part.append(_object([item]))
        size += len(item)
        del item
        if size >= PART_CHARS:
            yield part
            part, size = [], 0
    if part:
        yield part


class _Scanner:
    """Cuts the text of one JSON object at its commas, without parsing what is between them."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._text, self._at = pieces, "", 0

    def fields_before(self, key: str) -> Iterator[str]:
        """The pieces of an object that has the fields up to the list under this key."""
        if not self._skip(r"[\s\ufeff]*\{"):
            raise ValueError(_NOT_WHOLE)
        yield "{"
        separator = ""
        while not self._skip(rf'\s*"{key}"\s*:\s*\['):
            yield separator + self._item()
            separator = ","
            if not self._skip(","):
                raise ValueError(_NOT_WHOLE)
        yield "}"

    def rest_of_list(self) -> Iterator[str]:
        while not self._skip(r"\s*\]\s*\}"):
            yield self._item()
            self._skip(",")

    def _skip(self, pattern: str) -> bool:
        if len(self._text) - self._at < 100:
            self._read_on(100)
        if found := re.compile(pattern).match(self._text, self._at):
            self._at = found.end()
        return bool(found)

    def _item(self) -> str:
        """Up to the comma or the bracket that ends it."""
        while (end := self._end_of_item()) is None:
            most = reading.at_once(0) if self._text.isascii() else reading.LEAST_WIDE_CHARS
            if len(self._text) - self._at > most:
                raise ValueError(TOO_LARGE)
            if not self._read_on(PART_CHARS):
                raise ValueError(_NOT_WHOLE)
        if end == self._at:
            raise ValueError(_NOT_WHOLE)
        item, self._at = self._text[self._at : end], end
        if len(item) > PART_CHARS:
            # Or it would be held twice while it is parsed.
            self._read_on(0)
        return item

    def _end_of_item(self) -> int | None:
        depth = 0
        for count, token in enumerate(JSON_TOKEN.finditer(self._text, self._at)):
            if count > reading.most_values(0):
                raise ValueError(TOO_LARGE)
            mark = self._text[token.start()]
            if mark in ",]}" and not depth:
                return token.start()
            depth += (mark in "[{") - (mark in "]}")
        return None

    def _read_on(self, wanted: int) -> bool:
        more = []
        while wanted > 0 and (piece := next(self._pieces, "")):
            more.append(piece)
            wanted -= len(piece)
        self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return bool(more)
