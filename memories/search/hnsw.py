"""Each large memory has an HNSW index of its own.

HNSW filters after it has scanned, so one index over all tenants would serve badly any memory
that is a small share of the table, and small memories would pay for inserts that they never use.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from awareness.core import sql
from awareness.core.ids import digest
from memories.models import SearchState
from memories.search.vectors import EXACT_UP_TO, indexed_expression

_PREFIX = "hnsw_"
_BUILD_LOCK = 0x686E7377

_EXISTING = """
SELECT c.relname, i.indisvalid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
WHERE i.indrelid = 'memories_vector'::regclass AND starts_with(c.relname, %s)
"""

_EMBEDDED = f"""
SELECT count(*), min(vector_dims(embedding)) FROM (
    SELECT embedding FROM memories_vector WHERE memory_id = %s AND model = %s
    LIMIT {EXACT_UP_TO + 1}
) first
"""


def tend(model: str) -> None:
    """Build the indexes that are due, and drop those of deleted memories and former models."""
    with _sole_builder() as ours:
        if not ours:
            return
        states = SearchState.across_tenants.filter(passages__gt=EXACT_UP_TO)
        wanted = {_PREFIX + digest(state.memory_id, model)[:40]: state for state in states}
        valid = set()
        for name, is_valid in sql.run(_EXISTING, [_PREFIX]):
            # An interrupted build leaves an invalid index behind.
            if is_valid and name in wanted:
                valid.add(name)
            else:
                sql.run(f"DROP INDEX CONCURRENTLY IF EXISTS {connection.ops.quote_name(name)}")
        valid |= {name for name in wanted.keys() - valid if _build(name, wanted[name], model)}
        indexed = [wanted[name].memory_id for name in valid]
        states = SearchState.across_tenants.all()
        states.filter(memory__in=indexed).exclude(hnsw_model=model).update(hnsw_model=model)
        states.exclude(memory__in=indexed).exclude(hnsw_model="").update(hnsw_model="")


def _build(name: str, state: SearchState, model: str) -> bool:
    embedded, dimensions = sql.run(_EMBEDDED, [state.memory_id, model])[0]
    if embedded <= EXACT_UP_TO:
        return False
    sql.run(
        f"""CREATE INDEX CONCURRENTLY {name} ON memories_vector
            USING hnsw ({indexed_expression(dimensions)} halfvec_ip_ops)
            WHERE memory_id = %s AND model = %s""",
        [state.memory_id, model],
    )
    return True


@contextmanager
def _sole_builder() -> Iterator[bool]:
    # A session lock: a concurrent build would wait for ever on a transaction that held one.
    (ours,) = sql.run("SELECT pg_try_advisory_lock(%s)", [_BUILD_LOCK])[0]
    try:
        yield ours
    finally:
        if ours:
            sql.run("SELECT pg_advisory_unlock(%s)", [_BUILD_LOCK])
