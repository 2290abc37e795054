"""Make an edit again, on a value from which something has since been taken out.

An edit says only what it changes. Sections, sentences, items and keys that it merely carried
forward are still their first writer's, and go when that writer's words do.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from memories.search.splitting import heading_of, sections

_BREAK = re.compile(r"(\n\s*|(?<=[^\d\s][.!?])[ \t]+|(?<=\S\d[.!?])[ \t]+|(?<=[。！？]))")
_WORD = re.compile(r"\w+")
_MISSING: Any = object()


class _Piece(NamedTuple):
    """A sentence, a line or an item of a list."""

    text: str
    # The space before it, or the item itself.
    extra: Any


def redo(before: Any, after: Any, cleaned: Any) -> Any:
    """What the edit from `before` to `after` would have made of `cleaned`."""
    if before == cleaned:
        return after
    if after == before:
        return cleaned
    cleaned = cleaned if type(cleaned) is type(after) else type(after)()
    match before, after:
        case dict(), dict():
            return _redo_dict(before, after, cleaned)
        case list(), list():
            kept = _redo_pieces(*map(_items, (before, after, cleaned)))
            return [piece.extra for piece, stays in kept if stays]
        case str(), str():
            return _redo_text(before, after, cleaned)
    return after


def pieces_of(value: Any) -> set[str]:
    """Every sentence and line that it holds, at any depth."""
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return {piece for part in parts for piece in pieces_of(part)}
    found = _sentences(value) if isinstance(value, str) else []
    return {piece.text for piece in found if _WORD.search(piece.text)}


def words_of(pieces: set[str]) -> set[str]:
    return {word for piece in pieces for word in _WORD.findall(piece.casefold())}


def _redo_dict(before: dict[Any, Any], after: dict[Any, Any], cleaned: dict[Any, Any]) -> Any:
    merged = {}
    for key in after | cleaned:
        old, new, clean = (each.get(key, _MISSING) for each in (before, after, cleaned))
        value = new if new is _MISSING and old is not _MISSING else redo(old, new, clean)
        if value is not _MISSING:
            merged[key] = value
    return merged


def _redo_text(before: str, after: str, cleaned: str) -> str:
    """A heading stays for as long as anything stands under it."""
    old, new, clean = map(_by_heading, (before, after, cleaned))
    parts = []
    for key, (heading, body) in (new | clean).items():
        if key not in new:
            parts += [] if key in old else [heading + body]
            continue
        heading, body = new[key]
        was, left = (each.get(key, ("", ""))[1] for each in (old, clean))
        body = body if was == left else _joined(_redo_pieces(*map(_sentences, (was, body, left))))
        if body.strip() or key in clean or key not in old:
            parts.append(heading + body)
    return "\n\n".join(filter(None, map(str.strip, parts)))


def _by_heading(text: str) -> dict[tuple[str, int], tuple[str, str]]:
    """Each section's first line and the rest of it, by its heading and how often that has come."""
    seen: Counter[str] = Counter()
    found = {}
    for section in sections(text):
        name = heading_of(section).casefold()
        line = section.partition("\n")[0] if name else ""
        seen[name] += 1
        found[name, seen[name]] = line, section.removeprefix(line)
    return found


def _redo_pieces(
    before: Sequence[_Piece], after: Sequence[_Piece], cleaned: Sequence[_Piece]
) -> Iterator[tuple[_Piece, bool]]:
    """The pieces of `after`, and those that return among them, each with whether it stays."""
    old, new, clean = ([piece.text for piece in each] for each in (before, after, cleaned))
    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    carried = {i + n: j + n for i, j, size in blocks for n in range(size)}
    added = set(new).difference(old)
    # By their text as well as by their place, since the edit may have moved them.
    taken_out = {text for text in set(old).difference(clean) if _WORD.search(text)}
    gone = {place for place, text in enumerate(new) if text in taken_out}
    returning: dict[int, list[_Piece]] = {}
    for change, start, end, first, last in SequenceMatcher(None, old, clean).get_opcodes():
        if change == "equal":
            continue
        places = [carried[i] for i in range(start, end) if i in carried]
        gone.update(places)
        if start == end:
            places = [carried[i] + (i < start) for i in (start - 1, start) if i in carried]
        # What the deleted words had replaced returns, unless this edit replaced them in turn.
        for place in places[:1]:
            back = (piece for piece in cleaned[first:last] if piece.text not in added)
            returning.setdefault(place, []).extend(back)
    for place, piece in enumerate(after):
        yield from ((each, True) for each in returning.get(place, ()))
        yield piece, place not in gone
    yield from ((each, True) for each in returning.get(len(after), ()))


def _sentences(text: str) -> list[_Piece]:
    parts = ["", *_BREAK.split(text)]
    return [_Piece(x.rstrip(), gap) for gap, x in zip(parts[::2], parts[1::2], strict=True) if x]


def _items(values: list[Any]) -> list[_Piece]:
    return [_Piece(json.dumps(each, sort_keys=True), each) for each in values]


def _joined(pieces: Iterator[tuple[_Piece, bool]]) -> str:
    """Where a piece goes, the widest of the gaps around it stays."""
    parts: list[str] = []
    gaps: list[str] = []
    for piece, stays in pieces:
        gaps.append(piece.extra)
        if stays:
            gap = max(gaps, key=lambda each: (each.count("\n"), len(each)))
            needs_space = parts and parts[-1][-1:].isascii()
            parts += [gap or (" " if needs_space else ""), piece.text]
            gaps = []
    return "".join(parts)
