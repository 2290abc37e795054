"""What the index hands to the stages that score."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from memories.embedding.base import Floats

Ids = NDArray[np.int64]

# One entry of a posting list. The first field holds a passage's id, how often it has the lexeme,
# and its length. The second holds the low bits of its thread's id, which tell threads apart.
ENTRY = np.dtype([("packed", ">i8"), ("thread", ">u4")])
COUNT_BITS, LENGTH_BITS = 6, 12


def passages_of(entries: NDArray[Any]) -> Ids:
    return np.asarray(entries["packed"] >> (COUNT_BITS + LENGTH_BITS))


def counts_of(entries: NDArray[Any]) -> Ids:
    return np.asarray((entries["packed"] >> LENGTH_BITS) & (2**COUNT_BITS - 1))


def lengths_of(entries: NDArray[Any]) -> Ids:
    return np.asarray(entries["packed"] & (2**LENGTH_BITS - 1))


def as_in_entries(threads: Ids) -> Ids:
    return threads & (2**32 - 1)


@dataclass(frozen=True)
class Totals:
    """The size of a memory's index."""

    passages: int
    threads: int
    length: int


@dataclass(frozen=True)
class Postings:
    # For every lexeme that the memory has: how many passages hold it.
    frequency: dict[str, int]
    # For those within the query's budget: their entries, or the newest of them.
    entries: dict[str, NDArray[Any]]
    # Where some entries are of a lexeme's relatives: how much of a match each entry is, up to 1.
    shares: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Candidates:
    """Parallel arrays, in order of thread and position, so that neighbours are adjacent."""

    passage: Ids
    thread: Ids
    position: Ids
    text_digest: Ids
    # In lexemes.
    length: Ids
    time: Floats
    thread_length: Floats
    # NaN where the passage or the query has no vector.
    cosine: Floats

    def only(self, passages: Ids) -> Self:
        kept = np.isin(self.passage, passages)
        return type(self)(*(column[kept] for column in vars(self).values()))
