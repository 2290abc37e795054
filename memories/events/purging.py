"""Finish large deletions in the background. Each step is a short transaction of its own."""

import contextlib

from awareness.core.errors import NotFound
from memories.handle import IN_MEMORY
from memories.models import Memory, Purge
from memories.search.index import passages
from memories.sweeping import memories_of, sweep_for_a_while

EVENTS_PER_STEP = 500
ROWS_PER_STEP = 5000


_DROP_EVENTS = f"""
WITH events AS (
    DELETE FROM memories_event WHERE workspace_id = %(workspace)s AND id = ANY(ARRAY(
        SELECT id FROM memories_event WHERE {IN_MEMORY} LIMIT {ROWS_PER_STEP}
    )) RETURNING id
), passages AS (
    DELETE FROM memories_passage
    WHERE workspace_id = %(workspace)s AND event_id = ANY(ARRAY(SELECT id FROM events))
)
SELECT count(*) FROM events
"""
_DROP_ROWS = f"""
WITH gone AS (
    DELETE FROM {{table}} WHERE {IN_MEMORY} AND (tableoid, ctid) IN (
        SELECT tableoid, ctid FROM {{table}} WHERE {IN_MEMORY} LIMIT {ROWS_PER_STEP}
    ) RETURNING 1
)
SELECT count(*) FROM gone
"""
# No foreign key ties these to their memory, so that its deletion need not wait for them.
_TABLES = (
    "searchstate",
    "unpackedpassage",
    "vector",
    "postinglist",
    "thread",
    "tombstone",
    "daycount",
    "injection",
)
_DROPS = [_DROP_EVENTS, *(_DROP_ROWS.format(table=f"memories_{name}") for name in _TABLES)]


def purge_where_due() -> bool:
    """Return whether to come back at once. Memories take turns, and a locked one is passed over."""
    return sweep_for_a_while(lambda: memories_of(Purge.across_tenants.all()), _take_turn)


def _take_turn(memory: Memory) -> bool:
    # A deleted memory is locked all the same.
    with contextlib.suppress(NotFound):
        memory.lock()
    return purge_step(memory)


def purge_step(memory: Memory) -> bool:
    """Hold the memory's lock. Returns False if there was nothing to do."""
    purge = memory.rows(Purge).order_by("id").first()
    if purge is None:
        return False
    if purge.events is not None:
        passages.remove_passages(memory, purge.events)
    elif not drop_some_of(memory):
        return True
    purge.delete()
    return True


def drop_some_of(deleted: Memory) -> bool:
    """Take a batch from each table. Returns whether that was the last of the memory."""
    return all([deleted.run_once(statement)[0][0] < ROWS_PER_STEP for statement in _DROPS])  # noqa: C419
