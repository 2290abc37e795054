"""Fit hits into a hard budget, cutting long ones down to the part that matched."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from awareness.core.cleaning import dump_json
from awareness.core.text import clip, fair_share
from memories.search.excerpts import densest
from memories.search.shapes import Hit

# Cautious for English, at about four, and right for ids, code and Chinese.
BYTES_PER_TOKEN = 3
# A hit with less room than this says too little to be worth its place.
LEAST_EXCERPT_BYTES = 240
_CUT = "…"

# Writes a hit with the given text. When `bare`, it leaves out whatever it can.
Render = Callable[[Hit, str, bool], Any]


def size_of(value: Any) -> int:
    return len(dump_json(value).encode())


def leading(items: Iterable[Any], room: int) -> list[Any]:
    """As many whole items as fit in `room` bytes of a JSON list."""
    kept = []
    for item in items:
        if (room := room - size_of(item) - 1) < 0:
            break
        kept.append(item)
    return kept


def share_out(texts: Sequence[str], room: int) -> list[str]:
    """Cut the longest texts until all of them take `room` bytes within JSON strings."""
    share = fair_share([_text_size(text) for text in texts], max(room, 0))
    return [opening(text, share) for text in texts]


def in_turns(lists: Mapping[str, Sequence[Any]], room: int) -> dict[str, list[Any]]:
    """The leading items of each list: every first item, then every second, while they fit."""
    kept: dict[str, list[Any]] = {name: [] for name in lists}
    for place in range(max(map(len, lists.values()))):
        for name, items in lists.items():
            unbroken = len(kept[name]) == place < len(items)
            if unbroken and (size := size_of(items[place]) + 1) <= room:
                kept[name].append(items[place])
                room -= size
    return kept


def fit(hits: Sequence[Hit], lexemes: Mapping[str, float], room: int, render: Render) -> list[Any]:
    """Render the leading hits so that, as items of a JSON list, they take at most `room` bytes."""
    plans: list[tuple[Hit, bool, int]] = []
    reserved = 0
    for hit in hits:
        # A cut text is marked as such, so the empty one has the largest frame.
        frames = {bare: size_of(render(hit, "", bare)) + 16 for bare in (False, True)}
        bare = frames[False] - frames[True] > room / 4
        least = min(_text_size(hit.event.content[:LEAST_EXCERPT_BYTES]), LEAST_EXCERPT_BYTES)
        if reserved + frames[bare] + least > room:
            if not plans and frames[True] + 24 <= room:
                plans.append((hit, True, frames[True]))
            break
        reserved += frames[bare] + least
        plans.append((hit, bare, frames[bare]))

    sizes = [_text_size(hit.event.content) for hit, _, _ in plans]
    share = fair_share(sizes, room - sum(frame for _, _, frame in plans))
    return [
        render(hit, hit.event.content if size <= share else excerpt(hit, lexemes, share), bare)
        for (hit, bare, _), size in zip(plans, sizes, strict=True)
    ]


def excerpt(hit: Hit, lexemes: Mapping[str, float], room: int) -> str:
    """At most `room` bytes of the hit's text, around the best match in its passage."""
    text = hit.event.content
    focus = text.find(hit.passage) + densest(hit.passage, lexemes, room // 2)
    width = room
    while True:
        start = max(0, min(focus - width // 4, len(text) - width))
        end = start + width
        shown = (_CUT if start else "") + text[start:end] + (_CUT if end < len(text) else "")
        if (size := _text_size(shown)) <= room or not width:
            return shown
        width = min(width - 1, width * room // size)


def opening(text: str, room: int) -> str:
    """As much of its start as takes `room` bytes within a JSON string."""
    while (size := _text_size(text)) > room:
        chars = min(len(text) - 1, len(text) * room // size)
        text = clip(text, chars) if chars > 1 else ""
    return text


def _text_size(text: str) -> int:
    return size_of(text) - 2
