"""Read text and JSON as people really save them, holding only so much of a file at once."""

import io
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from awareness.client.importers.records import Problem
from awareness.core.cleaning import decode_text, encoding_of

# The most that is held at once: a line, or a file that has to be read whole.
MOST_AT_ONCE = 64 * 2**20
# What is held at once of a file that is tiny until it is unpacked. The longest row that an export
# can have, apart from its history, is an event of control characters, which JSON makes 6 MiB.
LEAST_AT_ONCE = 13 * 2**19
# One emoji makes every character of a text take four bytes, so less of such a line is held.
LEAST_WIDE_CHARS = 5 * 2**19
# A value in memory takes up to a hundred bytes, and in JSON as few as two.
_LEAST_VALUES, _STORED_BYTES_FOR_A_VALUE = 2**17, 16
_PIECE_CHARS = 2**18
TOO_LARGE = "too large to read at once"
# A string, whole or cut short, or a mark between values.
JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|[][{},]', re.DOTALL)
_NOT_TEXT = "not text in UTF-8 or UTF-16"
_UNDECODED = re.compile("[\udc80-\udcff]")


def text_of(path: Path) -> str:
    if path.stat().st_size > MOST_AT_ONCE:
        raise ValueError(TOO_LARGE)
    try:
        return decode_text(path.read_bytes())
    except ValueError:
        raise ValueError(_NOT_TEXT) from None


def at_once(stored_bytes: int) -> int:
    """How many characters to hold, so that memory stays in step with the file's size on disk."""
    return min(MOST_AT_ONCE, LEAST_AT_ONCE + stored_bytes)


def most_values(stored_bytes: int) -> int:
    """Likewise, how many of `JSON_TOKEN` to parse."""
    return _LEAST_VALUES + min(stored_bytes, MOST_AT_ONCE) // _STORED_BYTES_FOR_A_VALUE


def lines_in_pieces(file: IO[bytes]) -> Iterator[Iterator[str]]:
    """Each line as its pieces. What is left unread of one is passed over."""
    buffered = io.BufferedReader(file)  # type: ignore[type-var]
    encoding = encoding_of(buffered.peek(2))
    errors = "replace" if encoding == "utf-16" else "surrogateescape"
    text = io.TextIOWrapper(buffered, encoding, errors)

    def line_from(piece: str) -> Iterator[str]:
        yield piece
        while not piece.endswith("\n") and (piece := text.readline(_PIECE_CHARS)):
            yield piece

    while first := text.readline(_PIECE_CHARS):
        line = line_from(first)
        yield line
        deque(line, maxlen=0)


def json_lines(
    file: IO[bytes], name: str, stored_bytes: int, *, resume_at: int = 0
) -> Iterator[tuple[str, dict[str, Any]] | Problem]:
    """Each object with its place. The lines between the first and `resume_at` are passed over."""
    for number, pieces in enumerate(lines_in_pieces(file), 1):
        if not 1 < number < resume_at:
            try:
                if (value := object_of_line(pieces, stored_bytes)) is not None:
                    yield f"{name}:{number}", value
            except ValueError as error:
                yield Problem(f"{name}:{number}", str(error))


def object_of_line(pieces: Iterable[str], stored_bytes: int) -> dict[str, Any] | None:
    """None for a blank line."""
    line = _joined(pieces, stored_bytes).strip(" \t\r\n\ufeff\x1a")
    if _UNDECODED.search(line):
        raise ValueError(_NOT_TEXT)
    return json_object(line, stored_bytes) if line else None


def _joined(pieces: Iterable[str], stored_bytes: int) -> str:
    kept, size, escapes, wide = [], 0, 0, False
    for piece in pieces:
        size += len(piece)
        # Six characters that stand for one.
        escapes += piece.count("\\u00")
        wide = wide or not piece.isascii() or "\\ud" in piece.lower()
        too_wide = wide and size - 5 * escapes > LEAST_WIDE_CHARS + stored_bytes
        if too_wide or size > at_once(stored_bytes):
            raise ValueError(TOO_LARGE)
        kept.append(piece)
    return "".join(kept)


def json_object(text: str, stored_bytes: int | None = None) -> dict[str, Any]:
    """`stored_bytes` is the size on disk of the file that it is from, if that is known."""
    most = most_values(len(text) if stored_bytes is None else stored_bytes)
    if len(text) > most and next(islice(JSON_TOKEN.finditer(text), most, None), None):
        raise ValueError(TOO_LARGE)
    try:
        value = json.loads(text, strict=False, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON ({getattr(error, 'msg', 'too deep')})") from None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value
