"""Each large memory has an HNSW index of its own, on the partition that holds its vectors.

HNSW filters after it has scanned, so one index over all tenants would serve badly any memory
that is a small share of the table, and small memories would pay for inserts that they never use.
"""

from django.db import connection
from django.db.models import QuerySet

from awareness.core import sql
from awareness.core.ids import digest
from memories.embedding.base import Embedder
from memories.handle import IN_MEMORY
from memories.models import Memory, SearchState
from memories.search.index import vectors
from memories.search.index.vectors import EXACT_UP_TO

_PREFIX = "hnsw_"
_BUILD_LOCK = 0x686E7377
# pgvector's limit. Longer vectors are always scanned.
_MOST_DIMENSIONS = 4000

_PARTITIONS = "SELECT relid FROM pg_partition_tree('memories_vector')"
_EXISTING = f"""
SELECT c.relname, i.indisvalid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
WHERE i.indrelid IN ({_PARTITIONS}) AND starts_with(c.relname, %s)
"""
_BEING_BUILT = f"""
SELECT 1 FROM pg_stat_progress_create_index
WHERE datname = current_database() AND relid IN ({_PARTITIONS})
"""


def due(embedder: Embedder) -> QuerySet[SearchState]:
    """The memories that should have an index."""
    states = SearchState.across_tenants.filter(passages__gt=EXACT_UP_TO)
    return states if embedder.gauge.dimensions <= _MOST_DIMENSIONS else states.none()


def tend(embedder: Embedder) -> None:
    """Build the indexes that are due. Drop those that failed, and those no longer wanted."""
    with sql.sole_turn(_BUILD_LOCK) as ours:
        # A build goes on after the worker that began it has died, and with it its turn.
        if not ours or sql.run(_BEING_BUILT):
            return
        model = embedder.label
        wanted = {_PREFIX + digest(state.memory_id, model)[:40]: state for state in due(embedder)}
        existing = dict(sql.run(_EXISTING, [_PREFIX]))
        # An interrupted build leaves an invalid index behind.
        sound = {x for x, state in wanted.items() if existing.get(x) and state.hnsw_model == model}
        unindexed = SearchState.across_tenants.exclude(
            memory__in=[wanted[x].memory_id for x in sound]
        )
        unindexed.exclude(hnsw_model="").update(hnsw_model="")
        for name in existing.keys() - sound:
            sql.run(f"DROP INDEX CONCURRENTLY IF EXISTS {connection.ops.quote_name(name)}")
        for name in wanted.keys() - sound:
            _build(name, wanted[name].home, embedder)


def _build(name: str, memory: Memory, embedder: Embedder) -> None:
    """The partitions forbid parallel builds, in which pgvector 0.8.1 can overflow a buffer."""
    own = vectors.of_memory(memory, embedder.label)
    enough = memory.run_once(f"SELECT tableoid::regclass FROM {own} OFFSET {EXACT_UP_TO} LIMIT 1")
    if enough:
        memory.run_once(
            f"""CREATE INDEX CONCURRENTLY {name} ON {enough[0][0]}
                USING hnsw ({vectors.indexed_expression(embedder.gauge.dimensions)} halfvec_ip_ops)
                WHERE {IN_MEMORY} AND model = %(model)s""",
            model=embedder.label,
        )
        memory.rows(SearchState).update(hnsw_model=embedder.label)
