"""Gather what scoring needs to know of the passages that the legs put forward."""

from dataclasses import dataclass
from uuid import UUID

import numpy as np
from django.db.models import Aggregate, BinaryField
from django.db.models.expressions import RawSQL

from awareness.core import sql
from memories.embedding.base import Floats
from memories.events.filters import EventFilter
from memories.models import Memory, Passage
from memories.search.dates import Window
from memories.search.keywords import Ids
from memories.search.vectors import QueryVector

_GATHER = """
WITH query AS MATERIALIZED (SELECT %(query)s::halfvec AS vector)
SELECT p.id, p.thread_id, p.position, p.text_digest, date_part('epoch', p.occurred_at),
       (SELECT length FROM memories_thread WHERE id = p.thread_id),
       (SELECT -(embedding <#> (SELECT vector FROM query)) FROM memories_vector
        WHERE passage_id = p.id AND model = %(model)s)
FROM (
    SELECT DISTINCT near.id, near.thread_id, near.position, near.text_digest, near.occurred_at
    FROM memories_passage seed, LATERAL (
        SELECT * FROM memories_passage
        WHERE thread_id = seed.thread_id
          AND position BETWEEN seed.position - 1 AND seed.position + 1
        LIMIT 3
    ) near
    WHERE seed.id = ANY(%(seeds)s::bigint[]) AND seed.memory_id = %(memory)s
) p
"""


@dataclass(frozen=True)
class Candidates:
    """Parallel arrays, in order of thread and position, so that neighbours are adjacent."""

    passage: Ids
    thread: Ids
    position: Ids
    text_digest: Ids
    time: Floats
    thread_length: Floats
    # NaN where the passage or the query has no vector.
    cosine: Floats

    def only(self, passages: Ids) -> "Candidates":
        kept = np.isin(self.passage, passages)
        return Candidates(*(column[kept] for column in vars(self).values()))


class _PackedIds(Aggregate):
    """Far quicker to send and to read than an array."""

    template = "string_agg(int8send(%(expressions)s), '')"
    output_field = BinaryField()


def gather(memory_id: UUID, seeds: Ids, query: QueryVector | None) -> Candidates:
    """The seeds and their neighbours."""
    params = {
        "memory": memory_id,
        "seeds": sql.bigints(seeds.tolist()),
        "query": query and query.text,
        "model": query and query.model,
    }
    rows = sorted(sql.fetch(_GATHER, params), key=lambda row: row[1:3])
    integers = np.array([row[:4] for row in rows], dtype=np.int64).reshape(-1, 4)
    floats = np.array([row[4:] for row in rows], dtype=float).reshape(-1, 3)
    return Candidates(*integers.T, *floats.T)


def eligible(memory: Memory, chosen: EventFilter, within: Ids | None = None) -> Ids:
    """The passages that pass the filter: all of them, or those `within` a list."""
    passages = memory.rows(Passage)
    if within is not None:
        listed = RawSQL("SELECT unnest(%s::bigint[])", [sql.bigints(within.tolist())])
        passages = passages.filter(id__in=listed)
    passing = passages.filter(event__in=chosen.searchable(memory))
    packed = passing.aggregate(ids=_PackedIds("id"))["ids"]
    return np.frombuffer(packed or b"", ">i8").astype(np.int64)


def newest_within(memory: Memory, chosen: EventFilter, window: Window, count: int) -> Ids:
    """For a query such as "what happened yesterday", which words and meaning cannot answer."""
    # Of one kind where it can be, since the index on time is then already in order.
    events = chosen.searchable(memory) if chosen.kinds else chosen.apply(memory)
    events = events.filter(occurred_at__range=(window.start, window.end))
    newest = events.order_by("-occurred_at").values("id")[:count]
    passages = memory.rows(Passage).filter(event__in=newest)
    return np.array(passages.order_by("-id").values_list("id", flat=True)[:count], dtype=np.int64)
