"""Take events out of the record and of the index, leaving tombstones with no content."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from django.utils import timezone

from awareness.core import sql
from billing import metering
from memories.models import Memory, Tombstone
from memories.search import index

_BURY = """
WITH gone AS (
    DELETE FROM memories_event WHERE id = ANY(%s::uuid[]) AND memory_id = %s RETURNING *
), buried AS (
    INSERT INTO memories_tombstone (id, workspace_id, memory_id, identity, deleted_at)
    SELECT id, workspace_id, memory_id,
           CASE WHEN external_id <> '' OR time_supplied THEN identity END, now()
    FROM gone WHERE kind = 'event'
), uncounted AS (
    INSERT INTO memories_daycount AS c (workspace_id, memory_id, stripe, day, events)
    SELECT workspace_id, memory_id, 0, (occurred_at AT TIME ZONE 'UTC')::date, -count(*)
    FROM gone WHERE kind = 'event' GROUP BY 1, 2, 4
    ON CONFLICT (memory_id, day, stripe) DO UPDATE SET events = c.events + excluded.events
)
SELECT thread_id, sum(size) FROM gone GROUP BY 1
"""

_TIDY_THREADS = """
DELETE FROM memories_thread t WHERE id = ANY(%(threads)s::bigint[])
AND NOT EXISTS (SELECT FROM memories_event WHERE thread_id = t.id);
UPDATE memories_thread t
SET last_at = (SELECT max(occurred_at) FROM memories_event WHERE thread_id = t.id)
WHERE id = ANY(%(threads)s::bigint[]) AND last_at IS NOT NULL
"""


def remove_events(memory: Memory, event_ids: Sequence[UUID]) -> None:
    """Hold the whole memory's lock."""
    if event_ids:
        index.remove_passages(memory, event_ids)
        threads = sql.run(_BURY, [event_ids, memory.id])
        sql.run(_TIDY_THREADS, {"threads": sql.bigints(thread for thread, _ in threads)})
        metering.count_growth(memory.workspace_id, memory.id, -sum(size for _, size in threads))


def bury(memory: Memory, identities: Mapping[UUID, UUID | None]) -> None:
    """Leave a tombstone for each id, with what the same thing would have if it were sent again."""
    home = {"workspace_id": memory.workspace_id, "memory": memory, "deleted_at": timezone.now()}
    memory.rows(Tombstone).bulk_create(
        (Tombstone(id=x, identity=y, **home) for x, y in identities.items()), ignore_conflicts=True
    )


def is_buried(memory: Memory, identities: Sequence[UUID]) -> bool:
    graves = memory.rows(Tombstone)
    return graves.filter(identity__in=identities).exists()
