"""Gather what scoring needs to know of the passages that the legs put forward."""

from dataclasses import replace

import numpy as np
from django.db.models import Q

from awareness.core import sql
from memories.events.filters import EventFilter
from memories.models import Memory
from memories.search.arrays import Candidates, Ids
from memories.search.dates import Window
from memories.search.index import vectors
from memories.search.query_vectors import QueryVector

# Rows of fixed size in one string are far quicker to read than rows of a result.
_ROW = np.dtype(
    [(name, ">i8") for name in ("passage", "thread", "position", "text_digest")]
    + [(name, ">f8") for name in ("time", "thread_length", "cosine")]
)
_GATHER = f"""
WITH {vectors.QUERY}
SELECT string_agg(
    int8send(id) || int8send(thread_id) || int8send(position) || int8send(text_digest)
    || float8send(date_part('epoch', occurred_at))
    || float8send(coalesce(thread_length, 0))
    || float8send(coalesce((
        SELECT {vectors.COSINE} FROM {{vectors}} AND passage_id = p.id
    ), 'NaN')),
    '')
FROM (
    SELECT DISTINCT near.*, thread_length FROM unnest(%(seeds)s::bigint[]) wanted (id), LATERAL (
        SELECT thread_id, position, (
            SELECT length FROM memories_thread
            WHERE workspace_id = %(workspace)s AND id = memories_passage.thread_id
        ) AS thread_length
        FROM memories_passage
        WHERE workspace_id = %(workspace)s AND memory_id = %(memory)s AND id = wanted.id OFFSET 0
    ) seed, LATERAL (
        SELECT id, thread_id, position, text_digest, occurred_at FROM memories_passage
        WHERE workspace_id = %(workspace)s AND thread_id = seed.thread_id
          AND position BETWEEN seed.position - 1 AND seed.position + 1
        LIMIT 3
    ) near
) p
"""

_ALL_ELIGIBLE = """
SELECT string_agg(int8send(p.id), '') FROM ({events}) e, LATERAL (
    SELECT id FROM memories_passage WHERE workspace_id = %(workspace)s AND event_id = e.id OFFSET 0
) p
"""
_ELIGIBLE_WITHIN = """
SELECT string_agg(int8send(p.id), '') FROM memories_passage p
WHERE p.workspace_id = %(workspace)s AND p.id = ANY(%(within)s::bigint[])
  AND EXISTS (SELECT FROM ({events}) e WHERE e.id = p.event_id OFFSET 0)
"""


def gather(memory: Memory, seeds: Ids, query: QueryVector | None) -> Candidates:
    """The seeds and their neighbours."""
    statement = _GATHER.format(vectors=vectors.of_memory(memory, query.model if query else ""))
    packed = memory.run(statement, seeds=sql.array(seeds.tolist()), query=query and query.text)
    rows = np.frombuffer(packed[0][0] or b"", _ROW)
    rows = rows[np.lexsort((rows["position"], rows["thread"]))]
    return Candidates(
        *(rows[name].astype(_ROW[name].newbyteorder("=")) for name in _ROW.names or ())
    )


def eligible(memory: Memory, chosen: EventFilter, within: Ids | None = None) -> Ids:
    """The passages that pass the filter: all of them, or those `within` a list."""
    events = sql.subquery(chosen.searchable(memory).values("id"))
    if within is None:
        return _ids(memory.run_once(_ALL_ELIGIBLE.format(events=events)))
    statement = _ELIGIBLE_WITHIN.format(events=events)
    return _ids(memory.run_once(statement, within=sql.array(within.tolist())))


def newest_within(memory: Memory, chosen: EventFilter, window: Window, count: int) -> Ids:
    """For a query such as "what happened yesterday", which words and meaning cannot answer."""
    during = Q(occurred_at__range=(window.start, window.end))
    chosen = replace(chosen, where=during & (chosen.where or Q()))
    # Of one kind where it can be, since the index on time is then already in order.
    events = chosen.searchable(memory) if chosen.kinds else chosen.apply(memory)
    newest = sql.subquery(events.order_by("-occurred_at").values("id")[:count])
    return np.sort(_ids(memory.run_once(_ALL_ELIGIBLE.format(events=newest))))[::-1][:count]


def _ids(rows: list[tuple[bytes | None]]) -> Ids:
    return np.frombuffer(rows[0][0] or b"", ">i8").astype(np.int64)
