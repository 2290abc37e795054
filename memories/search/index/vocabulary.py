"""Which words a memory holds, for queries that look for a part of one.

No index finds the middle of a word, so a process keeps the packed words of the memories that it
was last asked about, and reads them again once more has been packed. A word that has since been
deleted does no harm there, because it has no postings.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID

from memories.handle import IN_MEMORY
from memories.models import Memory
from memories.search.arrays import ENTRY, Postings
from memories.search.index import postings
from memories.search.index.postings import LISTS, UNPACKED
from memories.search.words.stored import Vocabulary, Words

MEMORIES_KEPT = 32
# Up to so many passages, the words are read for a query that may well be English.
SMALL = 2000
# From so many, they are read again only when the memory has grown by a hundredth.
LARGE = 20_000
# A memory has other languages if it holds a marker for every so many passages.
PASSAGES_PER_MARKER = 500
WORDS_PER_START = 50
_MOST_UNPACKED = 4096

# Sent with the query's own postings, so that a few English words cost no further statement.
_READ = f"""
WITH state AS MATERIALIZED (
    SELECT packed, CASE WHEN packed NOT BETWEEN %(good_from)s::bigint AND %(good_to)s::bigint THEN (
        SELECT coalesce(sum(length(entries)), 0) / {ENTRY.itemsize} * {PASSAGES_PER_MARKER} > packed
        FROM {LISTS} AND lexeme = ANY(string_to_array(%(markers)s, ' '))
    ) END AS has_markers
    FROM memories_searchstate WHERE {IN_MEMORY}
)
SELECT 'postings', * FROM ({postings.READ}) found
UNION ALL
SELECT 'unpacked', string_agg(array_to_string(tsvector_to_array(lexemes), ' '), ' '), NULL, NULL
FROM ({UNPACKED} ORDER BY u.passage_id DESC LIMIT {_MOST_UNPACKED}) p
UNION ALL
SELECT CASE WHEN has_markers THEN 'marked' ELSE 'unmarked' END,
       CASE WHEN has_markers OR packed <= %(read_up_to)s::bigint THEN (
           SELECT coalesce(string_agg(lexeme, ' '), '') FROM (SELECT DISTINCT lexeme FROM {LISTS}) l
           WHERE lexeme ~ '^[a-z\u0590-\u06ff가-힣]+$'
       ) END, packed, NULL
FROM state WHERE has_markers IS NOT NULL
"""

# No lexeme of a hash sorts after "~".
_STARTING_WITH = f"""
SELECT lexeme FROM unnest(%(starts)s::text[]) start, LATERAL (
    SELECT DISTINCT lexeme FROM {LISTS} AND lexeme >= start AND lexeme < start || '~'
    ORDER BY lexeme LIMIT {WORDS_PER_START}
) found
UNION ALL
SELECT lexeme FROM {LISTS} AND lexeme = ANY(%(also)s::text[])
UNION ALL
SELECT lexeme FROM ({UNPACKED}) p, unnest(tsvector_to_array(p.lexemes)) lexeme
WHERE p.lexemes @@ %(any_of)s::tsquery
  AND (lexeme ^@ ANY(%(starts)s::text[]) OR lexeme = ANY(%(also)s::text[]))
"""

_HOLDING = f"""
SELECT p.id FROM unnest(%(passages)s::bigint[]) wanted (id), LATERAL (
    SELECT id, lexemes FROM memories_passage WHERE {IN_MEMORY} AND id = wanted.id OFFSET 0
) p WHERE length(ts_delete(p.lexemes, %(lexemes)s::text[])) < length(p.lexemes)
"""


@dataclass(frozen=True)
class _Packed:
    # The counts of packed passages for which this holds.
    good_from: int = 0
    good_to: int = 0
    has_markers: bool = False
    # None if they were not worth reading.
    words: Words | None = None


@dataclass
class _Kept:
    packed: _Packed = _Packed()


@lru_cache(maxsize=MEMORIES_KEPT)
def _kept_for(memory_id: UUID) -> _Kept:
    return _Kept()


def read_with_postings(
    memory: Memory, lexemes: Collection[str], *, markers: frozenset[str], needed: bool, exact: bool
) -> tuple[Postings, Vocabulary]:
    """Unless they are `needed`, a large memory's packed words are read only if it has `markers`."""
    kept = _kept_for(memory.id)
    packed = _Packed() if needed and not kept.packed.words else kept.packed
    rows = memory.run(
        _READ,
        **postings.parameters(lexemes, exact=exact),
        markers=" ".join(markers),
        read_up_to=str(2**62 if needed else SMALL),
        good_from=str(packed.good_from),
        good_to=str(packed.good_from if exact else packed.good_to),
    )
    unpacked = ""
    for kind, words, count, _ in rows:
        if kind == "unpacked":
            unpacked = words or ""
        elif kind != "postings":
            good_to = count if count < LARGE else count + count // 100
            read = None if words is None else Words(words)
            kept.packed = packed = _Packed(count, good_to, kind == "marked", read)
    lists = (Words(unpacked), *filter(None, [packed.words]))
    has_markers = packed.has_markers or not markers.isdisjoint(unpacked.split())
    found = postings.from_rows([row[1:] for row in rows if row[0] == "postings"])
    return found, Vocabulary(lists, has_markers)


def starting_with(memory: Memory, starts: Collection[str], *, also: Collection[str]) -> set[str]:
    """The stored lexemes that have one of these starts, and those of `also` that are stored."""
    any_of = " | ".join({f"'{each[:4]}':*" for each in (*starts, *also)})
    rows = memory.run(_STARTING_WITH, starts=list(starts), also=list(also), any_of=any_of)
    return {lexeme for (lexeme,) in rows}


def holding(memory: Memory, passages: Iterable[int], lexemes: Collection[str]) -> set[int]:
    """Those of the passages that hold any of the lexemes."""
    rows = memory.run(_HOLDING, passages=list(set(passages)), lexemes=list(lexemes))
    return {passage for (passage,) in rows}
