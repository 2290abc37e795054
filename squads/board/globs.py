"""Tell whether any one path could match both of two globs.

A wrong yes only makes a task wait, so letter case is ignored, and a comparison that takes too many
steps ends with yes.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

MOST_ALTERNATIVES = 256

_INNERMOST_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_ABSOLUTE = re.compile(r"/|~(/|$)|[a-zA-Z]:(/|$)")
_TOKEN = re.compile(r"\*+|\[[!^]?+.[^\]]*+\]|.", re.DOTALL)
_RANGE = re.compile(r"(.)(?:-(.))?", re.DOTALL)
_LAST_CHARACTER = 0x10FFFF

# The characters that may stand in one place, as ranges of code points. None stands for `*`.
Characters = tuple[tuple[int, int], ...]
_ANY: Characters = ((0, _LAST_CHARACTER),)


@dataclass(frozen=True)
class _Name:
    """One step of a path. In a pattern, None stands for `**`."""

    text: str
    tokens: tuple[Characters | None, ...]
    is_literal: bool


_Pattern = tuple[_Name | None, ...]
Step = TypeVar("Step", _Name, Characters)


class Effort:
    """A number of steps that comparisons share."""

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def spend(self, steps: int = 1) -> bool:
        self.steps -= steps
        return self.steps > 0


def cleaned(globs: Sequence[str]) -> list[str]:
    """As they are stored. Raises for one that is not about paths within the project."""
    tidy = [re.sub(r"^(\./+)+(?=.)", "", each.strip().replace("\\", "/")) for each in globs]
    alternatives = [each for glob in tidy for each in _alternatives(glob)]
    if len(alternatives) > MOST_ALTERNATIVES:
        raise ValueError(f"its braces make over {MOST_ALTERNATIVES} globs. Use wider ones.")
    for each in alternatives:
        if _ABSOLUTE.match(each) or ".." in each.split("/"):
            raise ValueError(
                "a glob is relative to the project, as in src/**/*.py. "
                "It cannot be an absolute path, or hold `..`."
            )
        if each.startswith("!"):
            raise ValueError("a glob cannot start with `!`. Name what the task does touch.")
    return [*dict.fromkeys(filter(None, tidy))]


def overlap(some: Sequence[str], others: Sequence[str], effort: Effort) -> bool:
    if effort.steps <= 0:
        return True
    ours, theirs = ([x for glob in each for x in _patterns(glob)] for each in (some, others))
    effort.spend(sum(len(name.text) for each in (*ours, *theirs) for name in each if name))
    return any(_paths_meet(one, other, effort) for one in ours for other in theirs)


def _alternatives(glob: str) -> list[str]:
    """It stops early, with more than are allowed, where there would be too many."""
    done: list[str] = []
    pending = [glob]
    while pending and len(done) <= MOST_ALTERNATIVES:
        if braces := _INNERMOST_BRACES.search(text := pending.pop()):
            before, after = text[: braces.start()], text[braces.end() :]
            pending += (before + each.strip() + after for each in braces[1].split(","))
        else:
            done.append(text)
    return done


@lru_cache(maxsize=256)
def _patterns(glob: str) -> tuple[_Pattern, ...]:
    return tuple(map(_pattern, _alternatives(glob.lower())))


def _pattern(glob: str) -> _Pattern:
    steps: list[_Name | None] = []
    for text in glob.split("/"):
        # Whoever writes `**.py` means any depth.
        steps += [None] if text.startswith("**") else []
        steps += [_name(text)] if text not in ("", ".", "**") else []
    last = steps[-1] if steps else None
    is_folder = last and last.is_literal and "." not in last.text[1:]
    return (*steps, None) if is_folder or glob.endswith("/") or not steps else tuple(steps)


def _name(text: str) -> _Name:
    tokens = _TOKEN.findall(text)
    is_literal = all(len(each) == 1 and each not in "*?" for each in tokens)
    return _Name(text, tuple(map(_characters, tokens)), is_literal)


def _characters(token: str) -> Characters | None:
    if token.startswith("*"):
        return None
    if len(token) == 1:
        return _ANY if token == "?" else ((ord(token), ord(token)),)
    is_negated = token[1] in "!^"
    listed = _RANGE.findall(token[1 + is_negated : -1])
    ends = ((ord(first), ord(last or first)) for first, last in listed)
    ranges = sorted((min(each), max(each)) for each in ends)
    return tuple(_all_but(ranges) if is_negated else ranges)


def _all_but(ranges: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    start = 0
    for first, last in ranges:
        if start < first:
            yield start, first - 1
        start = max(start, last + 1)
    yield start, _LAST_CHARACTER


def _paths_meet(one: _Pattern, other: _Pattern, effort: Effort) -> bool:
    for i, j in _walk(one, other, lambda a, b: _names_meet(a, b, effort), effort):
        if (i, j) == (len(one), len(other)):
            return True
        # What looks like a file, as `conf.d` does, is a folder if the other glob goes into it.
        if i < len(one) and j < len(other) and (i == len(one) - 1 or j == len(other) - 1):
            name = one[i]
            if name and name.is_literal and name == other[j]:
                return True
    return effort.steps <= 0


def _names_meet(one: _Name, other: _Name, effort: Effort) -> bool:
    if one.text == other.text or (one.is_literal and other.is_literal):
        return one.text == other.text

    def share_a_character(some: Characters, others: Characters) -> bool:
        effort.spend(len(some) * len(others) - 1)
        return any(a <= d and c <= b for a, b in some for c, d in others)

    end = (len(one.tokens), len(other.tokens))
    return end in _walk(one.tokens, other.tokens, share_a_character, effort)


def _walk(
    one: Sequence[Step | None],
    other: Sequence[Step | None],
    meet: Callable[[Step, Step], bool],
    effort: Effort,
) -> Iterator[tuple[int, int]]:
    """Each pair of places that both can have reached. None matches any number of steps."""
    pending, seen = [(0, 0)], {(0, 0)}
    while pending and effort.spend():
        yield (place := pending.pop())
        i, j = place
        ours, theirs = one[i : i + 1], other[j : j + 1]
        if None in ours or None in theirs:
            # The wildcard ends here, or takes in the other's next step.
            onward = [(i + len(ours), j), (i, j + len(theirs))]
        else:
            both = zip(filter(None, ours), filter(None, theirs), strict=False)
            onward = [(i + 1, j + 1) for a, b in both if meet(a, b)]
        pending += (each for each in onward if each not in seen)
        seen.update(onward)
