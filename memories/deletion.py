"""Delete events and everything derived from them, leaving tombstones with no content."""

from django.db import transaction

from awareness.accounts.callers import Caller, Right, audit
from awareness.core import sql
from awareness.core.errors import Invalid
from memories import locks
from memories.filters import EventFilter
from memories.models import Memory
from memories.search import index

_BURY = """
WITH gone AS (DELETE FROM memories_event WHERE id = ANY(%s::uuid[]) RETURNING *),
buried AS (
    INSERT INTO memories_tombstone (id, workspace_id, memory_id, identity, deleted_at)
    SELECT id, workspace_id, memory_id,
           CASE WHEN external_id <> '' OR time_supplied THEN identity END, now()
    FROM gone
)
SELECT DISTINCT thread_id FROM gone
"""

_DROP_EMPTY_THREADS = """
DELETE FROM memories_thread t WHERE id = ANY(%s::bigint[])
AND NOT EXISTS (SELECT FROM memories_event WHERE thread_id = t.id)
"""


@transaction.atomic
def delete_events(
    caller: Caller, memory: Memory, chosen: EventFilter, *, dry_run: bool = False
) -> int:
    """Return how many events were deleted, or would be."""
    caller.require(Right.DELETE)
    if not chosen:
        raise Invalid(
            "filter: empty, which would delete everything. "
            "Give ids, session_id, user_id, tags, since, until or metadata_filter."
        )
    if dry_run:
        return chosen.apply(memory).count()
    locks.lock_whole_memory(memory.id)
    event_ids = list(chosen.apply(memory).values_list("id", flat=True))
    if event_ids:
        index.remove_passages(memory, event_ids)
        threads = sql.run(_BURY, [event_ids])
        sql.run(_DROP_EMPTY_THREADS, [sql.bigints(thread for (thread,) in threads)])
        audit(caller, "events.delete", memory.id)
    return len(event_ids)
