"""The vector leg: an exact scan of a small memory, HNSW in a large one."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db import InternalError

from awareness.core import sql
from memories.embedding.base import Floats
from memories.models import Memory, SearchState
from memories.search.arrays import Ids
from memories.search.query_vectors import QueryVector

logger = logging.getLogger(__name__)

# Up to this many vectors, comparing with them all is as quick as an index, and exact.
EXACT_UP_TO = 3000
# A step through the index takes about as long as comparing with this many vectors by their ids.
STEP_COST = 5
SAMPLE = 128
EF_SEARCH = 100

# Read once. Left in place, the text would be parsed again for each row.
QUERY = "query AS MATERIALIZED (SELECT %(query)s::halfvec AS vector)"
COSINE = "-(embedding <#> (SELECT vector FROM query))"

_AMONG = "AND passage_id = ANY(%(among)s::bigint[])"
# "+ 0" keeps the planner from fetching the rows by id, which would pass the HNSW index by.
_AMONG_WHILE_WALKING = "AND passage_id + 0 = ANY(%(among)s::bigint[])"

# With no sorting to be had, the planner must take the order from the index.
_HNSW_SETTINGS = {
    "enable_sort": "off",
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.max_scan_tuples": "100000",
}

_NEAREST = f"""
WITH {QUERY}
SELECT (
    SELECT string_agg(int8send(passage_id), '') FROM (
        SELECT passage_id FROM {{vectors}} {{among}}
        ORDER BY {{embedding}} <#> (SELECT vector FROM query) LIMIT %(count)s
    ) nearest
), (
    SELECT string_agg(float8send(cosine), '')
    FROM (SELECT {COSINE} AS cosine FROM {{vectors}} ORDER BY draw LIMIT {SAMPLE}) sample
)
"""


@dataclass(frozen=True)
class Nearest:
    passages: Ids
    # The query's cosines with a fair sample of the memory, which show what is usual there.
    sample: Floats


def of_memory(memory: Memory, model: str) -> str:
    """What follows FROM. With constants, Postgres plans for one partition and its few indexes."""
    return (
        f"memories_vector WHERE workspace_id = {sql.constant(memory.workspace_id)} "
        f"AND memory_id = {sql.constant(memory.id)} AND model = {sql.constant(model)}"
    )


def indexed_expression(dimensions: int) -> str:
    """The column has no fixed size, so that models can differ; an index needs one."""
    return f"(embedding::halfvec({dimensions:d}))"


def is_quicker_by_index(count: int, passing: int, total: int) -> bool:
    """The smaller the share that a filter passes, the further the walk to `count` of them."""
    return passing > EXACT_UP_TO and passing > STEP_COST * count * total / passing


def nearest(
    memory: Memory, query: QueryVector, count: int, *, among: Ids | None, indexed: bool
) -> Nearest:
    own = of_memory(memory, query.model)
    params = {"query": query.text, "count": count}
    if among is not None:
        params["among"] = sql.array(among.tolist())
    if indexed:
        settings = _HNSW_SETTINGS | {"hnsw.ef_search": str(min(max(EF_SEARCH, count), 1000))}
        walk = _NEAREST.format(
            vectors=own,
            embedding=indexed_expression(query.gauge.dimensions),
            among="" if among is None else _AMONG_WHILE_WALKING,
        )
        try:
            return _unpacked(*memory.run_under(settings, walk, **params)[0])
        except InternalError:
            give_up_index(memory)
    scan = _NEAREST.format(
        vectors=own, embedding="embedding", among="" if among is None else _AMONG
    )
    return _unpacked(*memory.run(scan, **params)[0])


def cosines(sent: Sequence[bytes], query: QueryVector) -> Floats:
    """With vectors as `halfvec_send` gives them: four bytes of header, and then the numbers."""
    stored = np.frombuffer(b"".join(sent), ">f2").reshape(len(sent), -1)[:, 2:]
    return stored.astype(np.float32) @ np.array(json.loads(query.text), np.float32)


def give_up_index(memory: Memory) -> None:
    """Search scans the memory's vectors until the worker has built its index anew."""
    logger.error("The vector index of memory %s has failed, and will be rebuilt.", memory.id)
    memory.rows(SearchState).update(hnsw_model="")


def _unpacked(passages: bytes | None, sample: bytes | None) -> Nearest:
    return Nearest(
        np.frombuffer(passages or b"", ">i8").astype(np.int64),
        np.frombuffer(sample or b"", ">f8").astype(float),
    )
