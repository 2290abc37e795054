"""Gather what scoring needs to know of the passages that the legs put forward."""

import numpy as np

from awareness.core import sql
from memories.events.filters import EventFilter
from memories.handle import IN_MEMORY
from memories.models import Kind, Memory
from memories.search.arrays import Candidates, Ids
from memories.search.dates import Window
from memories.search.index import vectors
from memories.search.query_vectors import QueryVector

# Rows of fixed size in one string are far quicker to read than rows of a result.
_ROW = np.dtype(
    [(name, ">i8") for name in ("passage", "thread", "position", "text_digest", "length")]
    + [(name, ">f8") for name in ("time", "thread_length", "cosine")]
)
_GATHER = f"""
WITH {vectors.QUERY}
SELECT string_agg(
    int8send(id) || int8send(thread_id) || int8send(position) || int8send(text_digest)
    || int8send(length) || float8send(date_part('epoch', occurred_at))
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
        WHERE {IN_MEMORY} AND id = wanted.id OFFSET 0
    ) seed, LATERAL (
        SELECT id, thread_id, position, text_digest, length, occurred_at FROM memories_passage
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
_IF_FEW = f"""
WITH few AS MATERIALIZED ({{events}} LIMIT %(most)s + 1)
SELECT count(*) <= %(most)s, CASE WHEN count(*) <= %(most)s
    THEN ({_ALL_ELIGIBLE.format(events="TABLE few")}) END
FROM few
"""
# Kind by kind, since the index on time is then already in order. Of a long event, only its start.
_NEWEST = """
SELECT string_agg(int8send(p.id), '' ORDER BY e.occurred_at DESC, p.id DESC) FROM (
    SELECT e.* FROM unnest(%(kinds)s::text[]) wanted (kind), LATERAL (
        SELECT id, occurred_at FROM ({events}) e WHERE e.kind = wanted.kind
          AND occurred_at >= coalesce(%(start)s::timestamptz, '-infinity')
          AND occurred_at < coalesce(%(end)s::timestamptz, 'infinity')
        ORDER BY occurred_at DESC LIMIT %(count)s
    ) e ORDER BY occurred_at DESC LIMIT %(count)s
) e, LATERAL (
    SELECT id FROM memories_passage WHERE workspace_id = %(workspace)s AND event_id = e.id LIMIT 8
) p
"""
_NEWEST_OF_ALL = _NEWEST.format(events=f"SELECT * FROM memories_event WHERE {IN_MEMORY}")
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


def eligible_if_few(memory: Memory, chosen: EventFilter, most: int) -> Ids | None:
    """All that pass the filter, unless more than `most` events do."""
    events = sql.subquery(chosen.searchable(memory).values("id"))
    ((are_few, packed),) = memory.run_once(_IF_FEW.format(events=events), most=most)
    return _ids([(packed,)]) if are_few else None


def newest(memory: Memory, chosen: EventFilter, window: Window | None, count: int) -> Ids:
    """The passages of so many of a time's newest events, the newest first."""
    wanted: dict[str, object] = {"kinds": list(chosen.kinds or Kind.values), "count": count}
    wanted |= {"start": window and window.start, "end": window and window.end}
    if not chosen:
        return _ids(memory.run(_NEWEST_OF_ALL, **wanted))
    events = sql.subquery(chosen.searchable(memory).values("id", "kind", "occurred_at"))
    return _ids(memory.run_once(_NEWEST.format(events=events), **wanted))


def _ids(rows: list[tuple[bytes | None]]) -> Ids:
    return np.frombuffer(rows[0][0] or b"", ">i8").astype(np.int64)
