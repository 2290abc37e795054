"""Read which passages hold a lexeme, and how often.

A write stores only each passage's tsvector, which search reads directly. Once a memory has
enough such passages, a worker packs them into posting lists: one row for each lexeme and block,
holding fixed-size entries. Writers therefore share no row, and a query reads a few rows for
each of its lexemes instead of one for each match.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memories.handle import IN_MEMORY
from memories.models import Memory
from memories.search.arrays import COUNT_BITS, ENTRY, LENGTH_BITS, Postings

# Cards have a block of their own, so that what only they hold is found without reading the rest.
CARD_BLOCK = 2**31 - 1
LEXEMES_PER_QUERY = 64
# A query reads so many entries, the rarest lexemes first, since the commoner ones weigh less.
ENTRIES_PER_QUERY = 80_000

# The entry for a passage `p` and its lexeme `word`, as arrays.ENTRY reads it.
ENTRY_OF_WORD = f"""
int8send((p.id << {COUNT_BITS + LENGTH_BITS})
         + (least(coalesce(cardinality(word.positions), 1), {2**COUNT_BITS - 1}) << {LENGTH_BITS})
         + least(p.length, {2**LENGTH_BITS - 1})) || substr(int8send(p.thread_id), 5)
"""

# Threads are counted by their first passages, which is exact until one of those is deleted.
TOTALS = """count(*) AS passages, count(*) FILTER (WHERE position = 0) AS threads,
    coalesce(sum(length), 0) AS length"""

# OFFSET keeps Postgres to one probe for each, whatever it believes about the tables' sizes.
UNPACKED = """
SELECT p.* FROM memories_unpackedpassage u, LATERAL (
    SELECT id, thread_id, position, length, block, lexemes FROM memories_passage
    WHERE workspace_id = u.workspace_id AND id = u.passage_id OFFSET 0
) p WHERE u.workspace_id = %(workspace)s AND u.memory_id = %(memory)s
"""

# ts_delete twice leaves only the wanted lexemes, and is cheaper than unnesting the others.
_UNPACKED_ENTRIES = f"""
SELECT word.lexeme, {ENTRY_OF_WORD} AS entries, p.block
FROM ({UNPACKED}) p,
     unnest(ts_delete(p.lexemes, tsvector_to_array(ts_delete(p.lexemes, %(lexemes)s::text[])))) word
WHERE length(ts_delete(p.lexemes, %(lexemes)s::text[])) < length(p.lexemes)
"""

LISTS = f"memories_postinglist WHERE {IN_MEMORY}"

# The lexeme at which the budget runs out gives its newest blocks only.
READ = f"""
WITH unpacked AS (
    SELECT lexeme, string_agg(entries, '') AS entries FROM ({_UNPACKED_ENTRIES}) e GROUP BY lexeme
), sizes AS MATERIALIZED (
    SELECT wanted.lexeme, coalesce(unpacked.entries, '') AS fresh,
           coalesce(length(unpacked.entries), 0) + (
               SELECT coalesce(sum(length(entries)), 0) FROM {LISTS} AND lexeme = wanted.lexeme
           ) AS size
    FROM unnest(%(lexemes)s::text[]) wanted (lexeme) LEFT JOIN unpacked USING (lexeme)
), ranked AS (
    SELECT *, row_number() OVER rarest AS rank,
           %(most_bytes)s::bigint - (sum(size) OVER rarest - size) AS room
    FROM sizes WHERE size > 0 WINDOW rarest AS (ORDER BY size, lexeme)
)
SELECT lexeme, size, CASE WHEN room > 0 AND rank <= %(most_lexemes)s::int THEN fresh || (
    SELECT coalesce(string_agg(entries, ''), '') FROM (
        SELECT entries, sum(length(entries)) OVER (ORDER BY block DESC) - length(entries) AS before
        FROM {LISTS} AND lexeme = ranked.lexeme
    ) newest_first WHERE before < room
) END
FROM ranked
"""

_READ_OF_CARDS = f"""
SELECT lexeme, string_agg(entries, '') FROM (
    SELECT lexeme, entries FROM {LISTS} AND lexeme = ANY(%(lexemes)s::text[])
                                         AND block = {CARD_BLOCK}
    UNION ALL
    SELECT lexeme, entries FROM ({_UNPACKED_ENTRIES} AND p.block = {CARD_BLOCK}) unpacked
) lists GROUP BY lexeme
"""


def read(memory: Memory, lexemes: Collection[str], *, exact: bool = False) -> Postings:
    return from_rows(memory.run(READ, **parameters(lexemes, exact=exact)))


def read_many(memory: Memory, lexemes: Collection[str], *, exact: bool) -> Postings:
    """Like `read`, with a limit on the entries alone."""
    unlimited = parameters(lexemes, exact=exact) | {"most_lexemes": str(len(lexemes))}
    return from_rows(memory.run(READ, **unlimited))


def parameters(lexemes: Collection[str], *, exact: bool) -> dict[str, Any]:
    return {
        "lexemes": list(lexemes),
        "most_bytes": str(2**62 if exact else ENTRIES_PER_QUERY * ENTRY.itemsize),
        "most_lexemes": str(LEXEMES_PER_QUERY),
    }


def from_rows(rows: Sequence[Any]) -> Postings:
    return Postings(
        {lexeme: size // ENTRY.itemsize for lexeme, size, _ in rows},
        {lexeme: np.frombuffer(packed, ENTRY) for lexeme, _, packed in rows if packed},
    )


def read_of_cards(memory: Memory, lexemes: Collection[str]) -> dict[str, NDArray[Any]]:
    rows = memory.run(_READ_OF_CARDS, lexemes=list(lexemes))
    return {lexeme: np.frombuffer(packed, ENTRY) for lexeme, packed in rows}
