"""Each large memory has an HNSW index of its own.

HNSW filters after it has scanned, so one index over all tenants would serve badly any memory
that is a small share of the table, and small memories would pay for inserts that they never use.
"""

from django.db import connection
from django.db.models import QuerySet

from awareness.core import sql
from awareness.core.ids import digest
from memories.embedding.base import Embedder
from memories.models import SearchState, Vector
from memories.search.vectors import EXACT_UP_TO, indexed_expression

_PREFIX = "hnsw_"
_BUILD_LOCK = 0x686E7377
# pgvector's limit. Longer vectors are always scanned.
_MOST_DIMENSIONS = 4000

_EXISTING = """
SELECT c.relname, i.indisvalid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
WHERE i.indrelid = 'memories_vector'::regclass AND starts_with(c.relname, %s)
"""
_BEING_BUILT = """
SELECT 1 FROM pg_stat_progress_create_index
WHERE datname = current_database() AND relid = 'memories_vector'::regclass
"""


def due(embedder: Embedder) -> QuerySet[SearchState]:
    """The memories that should have an index."""
    states = SearchState.across_tenants.filter(passages__gt=EXACT_UP_TO)
    return states if embedder.gauge.dimensions <= _MOST_DIMENSIONS else states.none()


def tend(embedder: Embedder) -> None:
    """Build the indexes that are due, and drop those of deleted memories and former models."""
    with sql.sole_turn(_BUILD_LOCK) as ours:
        # A build goes on after the worker that began it has died, and with it its turn.
        if not ours or sql.run(_BEING_BUILT):
            return
        model = embedder.label
        wanted = {_PREFIX + digest(state.memory_id, model)[:40]: state for state in due(embedder)}
        valid = set()
        for name, is_valid in sql.run(_EXISTING, [_PREFIX]):
            # An interrupted build leaves an invalid index behind.
            if is_valid and name in wanted:
                valid.add(name)
            else:
                sql.run(f"DROP INDEX CONCURRENTLY IF EXISTS {connection.ops.quote_name(name)}")
        valid |= {name for name in wanted.keys() - valid if _build(name, wanted[name], embedder)}
        indexed = [wanted[name].memory_id for name in valid]
        states = SearchState.across_tenants.all()
        states.filter(memory__in=indexed).exclude(hnsw_model=model).update(hnsw_model=model)
        states.exclude(memory__in=indexed).exclude(hnsw_model="").update(hnsw_model="")


def _build(name: str, state: SearchState, embedder: Embedder) -> bool:
    embedded = Vector.across_tenants.filter(memory=state.memory_id, model=embedder.label)
    if not embedded[EXACT_UP_TO:].exists():
        return False
    sql.run(
        f"""CREATE INDEX CONCURRENTLY {name} ON memories_vector
            USING hnsw ({indexed_expression(embedder.gauge.dimensions)} halfvec_ip_ops)
            WHERE memory_id = %s AND model = %s""",
        [state.memory_id, embedder.label],
    )
    return True
