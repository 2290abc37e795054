"""Make and mend posting lists. postings.py says what they are."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np
from django.db import transaction
from django.db.models import Count

from memories.handle import IN_MEMORY
from memories.models import Memory, PostingList, SearchState, UnpackedPassage
from memories.search.arrays import ENTRY, passages_of
from memories.search.index.postings import ENTRY_OF_WORD, TOTALS, UNPACKED
from memories.sweeping import sweep

PACK_FROM = 64
PACK_AT_ONCE = 2048
# Packing and deleting rewrite the lists of one block, so this bounds their cost.
BLOCK_PASSAGES = 8192

# Known to a writer, so that a passage's row is written once and never changed.
OPEN_BLOCK = f"""(
    SELECT coalesce(max(packed), 0) / {BLOCK_PASSAGES} FROM memories_searchstate
    WHERE {IN_MEMORY}
)"""

# Its row is the lock that keeps two packers apart.
_TAKE_TURN = """
INSERT INTO memories_searchstate AS s
    (workspace_id, memory_id, hnsw_model, packed, passages, threads, length)
SELECT workspace_id, id, '', 0, 0, 0, 0 FROM memories_memory
WHERE workspace_id = %(workspace)s AND id = %(memory)s
ON CONFLICT (memory_id, workspace_id) DO UPDATE SET packed = s.packed
RETURNING true
"""

_PACK = f"""
WITH chosen AS MATERIALIZED ({UNPACKED} ORDER BY u.passage_id LIMIT {PACK_AT_ONCE}), taken AS (
    DELETE FROM memories_unpackedpassage
    WHERE {IN_MEMORY} AND passage_id = ANY(ARRAY(SELECT id FROM chosen))
), lists AS (
    INSERT INTO memories_postinglist AS list (workspace_id, memory_id, lexeme, block, entries)
    SELECT %(workspace)s, %(memory)s, word.lexeme COLLATE "C", p.block,
           string_agg({ENTRY_OF_WORD}, '')
    FROM chosen p, unnest(p.lexemes) word GROUP BY 3, 4 ORDER BY 3, 4
    ON CONFLICT (memory_id, lexeme, block, workspace_id)
    DO UPDATE SET entries = list.entries || excluded.entries
)
UPDATE memories_searchstate s
SET packed = s.packed + more.passages, passages = s.passages + more.passages,
    threads = s.threads + more.threads, length = s.length + more.length
FROM (SELECT {TOTALS} FROM chosen) more
WHERE s.workspace_id = %(workspace)s AND s.memory_id = %(memory)s
RETURNING more.passages
"""

_UNPACK = """
INSERT INTO memories_unpackedpassage (workspace_id, memory_id, passage_id)
SELECT p.workspace_id, p.memory_id, p.id FROM memories_event e
JOIN memories_passage p ON p.workspace_id = e.workspace_id AND p.event_id = e.id
WHERE e.workspace_id = %(workspace)s AND e.memory_id = %(memory)s
ON CONFLICT DO NOTHING
"""

_OF_BLOCK = f"{IN_MEMORY} AND block = %(block)s"
_READ_LISTS = f"""
SELECT lexeme, entries FROM memories_postinglist
WHERE {_OF_BLOCK} AND lexeme = ANY(%(lexemes)s::text[])
"""
_REPLACE_LISTS = f"""
WITH emptied AS (
    DELETE FROM memories_postinglist WHERE {_OF_BLOCK} AND lexeme = ANY(%(emptied)s::text[])
)
INSERT INTO memories_postinglist (workspace_id, memory_id, block, lexeme, entries)
SELECT %(workspace)s, %(memory)s, %(block)s, * FROM unnest(%(lexemes)b::text[], %(lists)b::bytea[])
ON CONFLICT (memory_id, lexeme, block, workspace_id) DO UPDATE SET entries = excluded.entries
"""


def pack_where_due() -> None:
    """Memories take turns, a batch each."""
    waiting = UnpackedPassage.across_tenants.values_list("workspace_id", "memory_id")
    due = waiting.annotate(n=Count("*")).filter(n__gte=PACK_FROM)
    batches = [
        (start, Memory(workspace_id=workspace_id, id=memory_id))
        for workspace_id, memory_id, count in due
        for start in range(0, count, PACK_AT_ONCE)
    ]
    sweep((memory for _, memory in sorted(batches, key=itemgetter(0))), pack)


@transaction.atomic
def pack(memory: Memory) -> int:
    """Return how many passages it packed, which is none while another has the memory's lock."""
    if memory.try_lock_to_append() and memory.run(_TAKE_TURN):
        return int(memory.run(_PACK)[0][0])
    return 0


@transaction.atomic
def repack(memory: Memory) -> None:
    """Make all of the lists and totals again. Searches see the old ones until it is done."""
    memory.lock_to_append()
    memory.run(_TAKE_TURN)
    memory.rows(PostingList).delete()
    memory.rows(SearchState).update(passages=0, threads=0, length=0)
    memory.run(_UNPACK)
    while memory.run(_PACK) == [(PACK_AT_ONCE,)]:
        pass


def strike_out(memory: Memory, block: int, passages: Sequence[int], lexemes: list[str]) -> None:
    """Take passages off the lists of their lexemes. An empty list goes, and its word with it."""
    lists = memory.run(_READ_LISTS, block=block, lexemes=lexemes)
    entries = np.frombuffer(b"".join(packed for _, packed in lists), ENTRY)
    stays = ~np.isin(passages_of(entries), passages)
    left, start = {}, 0
    for lexeme, packed in lists:
        end = start + len(packed) // ENTRY.itemsize
        left[lexeme], start = entries[start:end][stays[start:end]].tobytes(), end
    kept = {lexeme: packed for lexeme, packed in left.items() if packed}
    memory.run(
        _REPLACE_LISTS,
        block=block,
        emptied=list(left.keys() - kept.keys()),
        lexemes=list(kept),
        lists=list(kept.values()),
    )
