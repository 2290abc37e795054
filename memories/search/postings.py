"""Which passages hold a lexeme, and how often.

A write stores only each passage's tsvector, which search reads directly. Once a memory has
enough such passages, a worker packs them into posting lists: one row for each lexeme and block,
holding fixed-size entries. Writers therefore share no row, and a query reads a few rows for
each of its lexemes instead of one for each match.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
from django.db import transaction
from numpy.typing import NDArray

from awareness.core import sql
from memories import locks
from memories.models import Memory

PACK_FROM = 128
PACK_AT_ONCE = 2048
# Packing rewrites the lists of the open block, so this bounds its cost.
BLOCK_PASSAGES = 4096
# Past this many entries a query's commoner lexemes are left out: they weigh the least.
ENTRIES_PER_QUERY = 80_000
LEXEMES_PER_QUERY = 64

ENTRY = np.dtype([("passage", ">i8"), ("thread", ">i8"), ("count", ">i2"), ("length", ">i2")])
_ENTRY = """int8send(p.id) || int8send(p.thread_id)
    || int2send(cardinality(word.positions)::int2) || int2send(p.length)"""

# Threads are counted by their first passages, which is exact until one of those is deleted.
TOTALS = """count(*) AS passages, count(*) FILTER (WHERE position = 0) AS threads,
    coalesce(sum(length), 0) AS length"""

# Only the wanted lexemes of a passage, without unnesting the rest.
_WANTED = "ts_filter(setweight(p.lexemes, 'A', %(lexemes)s::text[]), '{a}')"

_READ = f"""
WITH lists AS (
    SELECT lexeme, entries FROM memories_postinglist
    WHERE memory_id = %(memory)s AND lexeme = ANY(%(lexemes)s::text[])
    UNION ALL
    SELECT word.lexeme, {_ENTRY}
    FROM memories_passage p, unnest({_WANTED}) word
    WHERE p.memory_id = %(memory)s AND p.block IS NULL
), sizes AS (
    SELECT lexeme, sum(length(entries)) AS size FROM lists GROUP BY lexeme
), ranked AS (
    SELECT lexeme, size,
           row_number() OVER rarest <= {LEXEMES_PER_QUERY}
           AND sum(size) OVER rarest - size < %(most_bytes)s::bigint AS kept
    FROM sizes WINDOW rarest AS (ORDER BY size, lexeme)
)
SELECT lexeme, size, string_agg(entries, '') FILTER (WHERE kept)
FROM ranked JOIN lists USING (lexeme) GROUP BY lexeme, size
"""

_TOTALS_NOW = f"""
SELECT unpacked.passages + coalesce(s.passages, 0), unpacked.threads + coalesce(s.threads, 0),
       unpacked.length + coalesce(s.length, 0), coalesce(s.hnsw_model, ''),
       EXISTS (SELECT FROM memories_card WHERE memory_id = %(memory)s AND live)
FROM (SELECT {TOTALS} FROM memories_passage WHERE memory_id = %(memory)s AND block IS NULL) unpacked
LEFT JOIN memories_searchstate s ON s.memory_id = %(memory)s
"""

_APPEND = f"""
INSERT INTO memories_postinglist AS list (workspace_id, memory_id, lexeme, block, entries)
SELECT p.workspace_id, p.memory_id, word.lexeme COLLATE "C", p.block, string_agg({_ENTRY}, '')
FROM chosen p, unnest({{lexemes}}) word GROUP BY 3, 1, 2, 4
ON CONFLICT (memory_id, lexeme, block) DO UPDATE SET entries = list.entries || excluded.entries
"""

_PACK = f"""
WITH chosen AS (
    UPDATE memories_passage
    SET block = coalesce(
        (SELECT packed FROM memories_searchstate WHERE memory_id = %(memory)s), 0
    ) / {BLOCK_PASSAGES}
    WHERE id = ANY(ARRAY(
        SELECT id FROM memories_passage WHERE memory_id = %(memory)s AND block IS NULL
        LIMIT {PACK_AT_ONCE}
    ))
    RETURNING id, workspace_id, memory_id, thread_id, position, length, block, lexemes
), lists AS ({_APPEND.format(lexemes="p.lexemes")})
INSERT INTO memories_searchstate AS s
    (workspace_id, memory_id, hnsw_model, packed, passages, threads, length)
SELECT workspace_id, memory_id, '', count(*), {TOTALS} FROM chosen GROUP BY 1, 2
ON CONFLICT (memory_id) DO UPDATE
SET packed = s.packed + excluded.packed, passages = s.passages + excluded.passages,
    threads = s.threads + excluded.threads, length = s.length + excluded.length
"""

_UNPACK = """
DELETE FROM memories_postinglist WHERE memory_id = %(memory)s;
UPDATE memories_searchstate SET packed = 0, passages = 0, threads = 0, length = 0
WHERE memory_id = %(memory)s;
WITH unpacked AS (UPDATE memories_passage SET block = NULL WHERE memory_id = %(memory)s RETURNING 1)
SELECT count(*) FROM unpacked
"""

_REBUILD = f"""
DELETE FROM memories_postinglist
WHERE memory_id = %(memory)s AND lexeme = ANY(%(lexemes)s::text[]) AND block = %(block)s;
WITH chosen AS (SELECT * FROM memories_passage WHERE memory_id = %(memory)s AND block = %(block)s)
{_APPEND.format(lexemes=_WANTED)}
"""

_DUE = """
SELECT memory_id, count(*) FROM memories_passage WHERE block IS NULL
GROUP BY memory_id HAVING count(*) >= %s
"""


@dataclass(frozen=True)
class Totals:
    """The size of a memory's index."""

    passages: int
    threads: int
    length: int
    hnsw_model: str
    has_knowledge: bool


@dataclass(frozen=True)
class Postings:
    # For every lexeme that the memory has: how many passages hold it.
    frequency: dict[str, int]
    # For those within the query's budget: their entries.
    entries: dict[str, NDArray[Any]]


def read_totals(memory_id: UUID) -> Totals:
    return Totals(*sql.run(_TOTALS_NOW, {"memory": memory_id})[0])


def read(memory_id: UUID, lexemes: Collection[str], *, exact: bool = False) -> Postings:
    rows = sql.fetch(
        _READ,
        {
            "memory": memory_id,
            "lexemes": list(lexemes),
            "most_bytes": 2**62 if exact else ENTRIES_PER_QUERY * ENTRY.itemsize,
        },
    )
    return Postings(
        {lexeme: size // ENTRY.itemsize for lexeme, size, _ in rows},
        {lexeme: np.frombuffer(packed, ENTRY) for lexeme, _, packed in rows if packed},
    )


def pack_where_due() -> None:
    for memory_id, unpacked in sql.run(_DUE, [PACK_FROM]):
        for _ in range(0, unpacked, PACK_AT_ONCE):
            if not pack(memory_id):
                break


@transaction.atomic
def pack(memory_id: UUID) -> bool:
    """Return False if another worker or a deletion has the memory's index."""
    if locked := Memory(id=memory_id).try_lock_to_append() and locks.try_lock_index(memory_id):
        sql.run(_PACK, {"memory": memory_id})
    return locked


@transaction.atomic
def repack(memory_id: UUID) -> None:
    """Make all of the lists and totals again. Searches see the old ones until it is done."""
    Memory(id=memory_id).lock_to_append()
    locks.lock_index(memory_id)
    for _ in range(0, sql.run(_UNPACK, {"memory": memory_id})[0][0], PACK_AT_ONCE):
        pack(memory_id)


def rebuild_lists(memory_id: UUID, block: int, lexemes: Sequence[str]) -> None:
    """Make these lists again from the passages that remain, so no deleted word stays behind."""
    sql.run(_REBUILD, {"memory": memory_id, "block": block, "lexemes": lexemes})
