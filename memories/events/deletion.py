"""The only ways to delete what was said. Hold the memory's lock.

Each leaves tombstones with no content, so that an import does not bring it back, and drops the
replies that are kept for retries, which may quote it.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from awareness.core import sql
from awareness.core.idempotency import forget_replies
from billing import metering
from memories.events import purging
from memories.handle import IN_MEMORY
from memories.models import Contribution, Memory, MemoryRow, Purge, Tombstone
from memories.search.index import passages

_BURY = f"""
WITH gone AS (
    DELETE FROM memories_event
    WHERE {IN_MEMORY} AND id = ANY(%(events)s::uuid[])
    RETURNING id, kind, thread_id, size, occurred_at, user_id <> '' AS of_user,
              CASE WHEN external_id <> '' OR time_supplied THEN identity END AS identity
), buried AS (
    INSERT INTO memories_tombstone (workspace_id, memory_id, id, identity, of_user, deleted_at)
    SELECT %(workspace)s, %(memory)s, id, identity, of_user, now() FROM gone WHERE kind = 'event'
), uncounted AS (
    INSERT INTO memories_daycount AS c (workspace_id, memory_id, stripe, day, events)
    SELECT %(workspace)s, %(memory)s, 0, (occurred_at AT TIME ZONE 'UTC')::date, -count(*)
    FROM gone WHERE kind = 'event' GROUP BY 4
    ON CONFLICT (memory_id, day, stripe, workspace_id)
    DO UPDATE SET events = c.events + excluded.events
)
SELECT thread_id, sum(size), bool_or(kind = 'event') FROM gone GROUP BY 1
"""

_ITS_EVENTS = "memories_event WHERE workspace_id = t.workspace_id AND thread_id = t.id"
_THESE = "workspace_id = %(workspace)s AND id = ANY(%(threads)s::bigint[])"
_TIDY_THREADS = f"""
DELETE FROM memories_thread t WHERE {_THESE} AND NOT EXISTS (SELECT FROM {_ITS_EVENTS});
UPDATE memories_thread t SET last_at = (SELECT max(occurred_at) FROM {_ITS_EVENTS})
WHERE {_THESE} AND last_at IS NOT NULL
"""

# Not by the ORM, which would also delete what is left to the purge.
_DELETE_MEMORY = (
    "DELETE FROM memories_memory WHERE workspace_id = %(workspace)s AND id = %(memory)s"
)


def remove_events(memory: Memory, event_ids: Sequence[UUID]) -> None:
    """A large number leave the index later; search passes over them."""
    if not event_ids:
        return
    threads = memory.run_once(_BURY, events=sql.array(event_ids))
    step = purging.EVENTS_PER_STEP
    if len(event_ids) <= step:
        passages.remove_passages(memory, event_ids)
    else:
        # In order of time, so that a step touches few blocks.
        ids = sorted(event_ids)
        steps = (ids[start : start + step] for start in range(0, len(ids), step))
        memory.rows(Purge).bulk_create(Purge(**memory.columns, events=each) for each in steps)
    memory.run_once(_TIDY_THREADS, threads=sql.array(thread for thread, _, _ in threads))
    metering.count_growth(memory.workspace_id, memory.id, -sum(size for _, size, _ in threads))
    # A mirror is also taken out whenever its card changes.
    if any(was_recorded for _, _, was_recorded in threads):
        forget_replies(memory.workspace_id, memory.id)


def erase(memory: Memory, model: type[MemoryRow], ids: Collection[UUID]) -> None:
    """Delete cards, skills, tasks or the like, with what is known of who wrote them."""
    if ids:
        bury(memory, dict.fromkeys(ids))
        if model is not Contribution:
            memory.rows(Contribution).filter(row_id__in=ids).delete()
        memory.rows(model).filter(pk__in=ids).delete()


def blank_out(memory: Memory, row: MemoryRow, **left: Any) -> None:
    """Take words out of a row that stays. `left` is what its fields hold without them."""
    forget_replies(memory.workspace_id, memory.id)
    memory.rows(type(row)).filter(pk=row.pk).update(**left)
    vars(row).update(left)


def discard_all(memory: Memory) -> None:
    """Delete the memory itself, under its lock. What is large of it goes in the background."""
    memory.run_once(_DELETE_MEMORY)
    forget_replies(memory.workspace_id, memory.id)
    if not purging.drop_some_of(memory):
        memory.rows(Purge).create(**memory.columns)


def bury(memory: Memory, identities: Mapping[UUID, UUID | None]) -> None:
    """Leave a tombstone for each id, with what the same thing would have if it were sent again."""
    if not identities:
        return
    forget_replies(memory.workspace_id, memory.id)
    home = {**memory.columns, "deleted_at": timezone.now()}
    memory.rows(Tombstone).bulk_create(
        (Tombstone(id=x, identity=y, **home) for x, y in identities.items()),
        batch_size=1000,
        ignore_conflicts=True,
    )


def is_buried(memory: Memory, identities: Sequence[UUID], former: Sequence[UUID] = ()) -> bool:
    """`former` are those that version 0.1.0 gave the same things of an end user."""
    wanted = Q(identity__in=identities) | Q(identity__in=former, of_user=True)
    return memory.rows(Tombstone).filter(wanted).exists()
