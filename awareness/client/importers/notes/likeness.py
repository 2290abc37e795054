"""Tell a file that was renamed and edited from a new one, as git does: by the text that is left."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

Old = TypeVar("Old", bound=Hashable)
New = TypeVar("New", bound=Hashable)

_LEAST_SHARED = 0.5
# A phrase that is in more notes than this comes from a template.
_MOST_NOTES = 2
_READ_CHARS = 20_000
# In scripts without spaces, each character is a word.
_WORD = re.compile(r"[^\W\u0e00-\u0eff\u2e80-\u9fff]+|\w")


def phrases(text: str) -> set[int]:
    return set(map(hash, pairwise(_WORD.findall(text[:_READ_CHARS].casefold()))))


def are_alike(one: str, other: str) -> bool:
    first, second = phrases(one), phrases(other)
    return 2 * len(first & second) > _LEAST_SHARED * (len(first) + len(second))


def alike_pairs(
    old: Iterable[tuple[Old, str]], new: Iterable[tuple[New, str]], others: Iterable[str]
) -> Iterator[tuple[Old, New]]:
    """The likest first. `others` are the notes that have stayed, which show what is boilerplate."""
    before, after = {x: phrases(y) for x, y in old}, {x: phrases(y) for x, y in new}
    notes = Counter(phrase for each in after.values() for phrase in each)
    holders = defaultdict(list)
    for one, its in before.items():
        for phrase in its:
            holders[phrase].append(one)
    for text in others:
        notes.update(x for x in phrases(text) if x in notes or x in holders)
    common = {x for x, count in notes.items() if count > _MOST_NOTES}
    common |= {x for x, each in holders.items() if len(each) > _MOST_NOTES}
    sizes = {one: len(its - common) for one, its in before.items()}
    scored = []
    for other, its in after.items():
        own = its - common
        shared = Counter(one for phrase in own for one in holders.get(phrase, ()))
        scored += [(2 * n / (sizes[one] + len(own)), one, other) for one, n in shared.items()]
    scored.sort(key=lambda each: -each[0])
    return ((one, other) for score, one, other in scored if score > _LEAST_SHARED)
