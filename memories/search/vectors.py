"""The vector leg: an exact scan of a small memory, HNSW in a large one."""

from dataclasses import dataclass
from uuid import UUID

import numpy as np

from awareness.core import sql
from memories.embedding.base import Embedder, Floats, literal
from memories.embedding.gauge import Gauge
from memories.search.keywords import Ids

# Up to this many vectors, comparing with them all is as quick as an index, and exact.
EXACT_UP_TO = 3000
SAMPLE = 128
EF_SEARCH = 100

_OWN = "memory_id = %(memory)s AND model = %(model)s"
_AMONG = "AND passage_id = ANY(%(among)s::bigint[])"
# "+ 0" keeps the planner from fetching the rows by id, which would pass the HNSW index by.
_AMONG_WHILE_WALKING = "AND passage_id + 0 = ANY(%(among)s::bigint[])"

_HNSW_SETTINGS = """
SET LOCAL hnsw.ef_search = {ef_search}; SET LOCAL hnsw.iterative_scan = relaxed_order;
SET LOCAL hnsw.max_scan_tuples = 100000; SET LOCAL enable_sort = off;
"""

_NEAREST = f"""
WITH query AS MATERIALIZED (SELECT %(query)s::halfvec AS vector)
SELECT ARRAY(
    SELECT passage_id FROM memories_vector WHERE {_OWN} {{among}}
    ORDER BY {{embedding}} <#> (SELECT vector FROM query) LIMIT %(count)s
), ARRAY(
    SELECT -(embedding <#> (SELECT vector FROM query)) FROM memories_vector WHERE {_OWN}
    ORDER BY draw LIMIT {SAMPLE}
)
"""


@dataclass(frozen=True)
class QueryVector:
    model: str
    text: str
    gauge: Gauge

    @classmethod
    def of(cls, embedder: Embedder, vector: Floats) -> "QueryVector":
        return cls(embedder.label, literal(vector), embedder.gauge)


@dataclass(frozen=True)
class Nearest:
    passages: Ids
    # The query's cosines with a fair sample of the memory, which show what is usual there.
    sample: Floats


def indexed_expression(dimensions: int) -> str:
    """The column has no fixed size, so that models can differ; an index needs one."""
    return f"(embedding::halfvec({dimensions:d}))"


def nearest(
    memory_id: UUID, query: QueryVector, count: int, *, among: Ids | None, indexed: bool
) -> Nearest:
    if indexed and (among is None or len(among) > EXACT_UP_TO):
        statement = _HNSW_SETTINGS.format(ef_search=min(max(EF_SEARCH, count), 1000))
        statement += _NEAREST.format(
            embedding=indexed_expression(query.gauge.dimensions),
            among="" if among is None else _AMONG_WHILE_WALKING,
        )
    else:
        statement = _NEAREST.format(embedding="embedding", among="" if among is None else _AMONG)
    params = {
        "memory": memory_id,
        "model": query.model,
        "query": query.text,
        "count": count,
        "among": None if among is None else sql.bigints(among.tolist()),
    }
    passages, sample = sql.run(statement, params)[0]
    return Nearest(np.array(passages, dtype=np.int64), np.array(sample, dtype=float))
