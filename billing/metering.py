"""Count writes and recalls in Postgres. A write's count commits with it, or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from awareness.accounts.callers import Caller
from awareness.core import sql

_ADD = """
ON CONFLICT (workspace_id, day, memory_id, actor_id, share)
DO UPDATE SET writes = u.writes + excluded.writes, recalls = u.recalls + excluded.recalls
"""
_INTO = """
INSERT INTO billing_usage AS u (workspace_id, day, memory_id, actor_id, share, writes, recalls)
"""
_COUNT = f"""
{_INTO} VALUES (%s, (now() AT TIME ZONE 'UTC')::date, %s, %s, pg_backend_pid(), %s, %s) {_ADD}
"""
_GATHER = f"""
WITH loose AS (
    DELETE FROM billing_usage WHERE id IN
    (SELECT id FROM billing_usage WHERE share <> 0 FOR UPDATE SKIP LOCKED) RETURNING *
)
{_INTO} SELECT workspace_id, day, memory_id, actor_id, 0, sum(writes), sum(recalls)
FROM loose GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4 {_ADD}
"""


def charge_writes(caller: Caller, memory_id: UUID, count: int = 1) -> None:
    """Call it within the transaction that makes them."""
    if count:
        sql.run(_COUNT, [caller.workspace_id, memory_id, caller.actor_id, count, 0])


@contextmanager
def charged_recall(caller: Caller, memory_id: UUID) -> Iterator[None]:
    """A search that fails is not counted."""
    yield
    sql.run(_COUNT, [caller.workspace_id, memory_id, caller.actor_id, 0, 1])


def gather_shares() -> None:
    sql.run(_GATHER)
