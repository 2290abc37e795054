"""Count writes, recalls and stored bytes in Postgres. A count commits with what it counts."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import IntegrityError
from django.db.models import Sum

from awareness.accounts.callers import Caller
from awareness.core import sql
from awareness.core.errors import NotFound
from billing import quotas
from billing.models import Usage

NOBODY = UUID(int=0)

_INTO = """
INSERT INTO billing_usage AS u
    (workspace_id, day, memory_id, actor_id, share, writes, recalls, growth)
"""
_ADD = """
DO UPDATE SET writes = u.writes + excluded.writes, recalls = u.recalls + excluded.recalls,
              growth = u.growth + excluded.growth
"""
_OR_ADD = f"ON CONFLICT (workspace_id, day, memory_id, actor_id, share) {_ADD}"
_COUNT = f"""
{_INTO} VALUES (%s, (now() AT TIME ZONE 'UTC')::date, %s, %s, pg_backend_pid(), %s, %s, %s)
{_OR_ADD}
"""
# One statement, so that no reader sees a share both loose and in its total, or in neither.
_GATHER = f"""
WITH loose AS (
    DELETE FROM billing_usage WHERE id IN
    (SELECT id FROM billing_usage WHERE NOT share = 0 FOR UPDATE SKIP LOCKED) RETURNING *
), by_day AS (
    {_INTO} SELECT workspace_id, day, memory_id, actor_id, 0, sum(writes), sum(recalls), sum(growth)
    FROM loose GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4 {_OR_ADD}
)
INSERT INTO billing_monthtotal AS u (workspace_id, month, changed_at, writes, recalls, growth)
SELECT workspace_id, date_trunc('month', day::timestamp)::date, now(),
       sum(writes), sum(recalls), sum(growth)
FROM loose GROUP BY 1, 2 ORDER BY 1, 2
ON CONFLICT (workspace_id, month) {_ADD}, changed_at = excluded.changed_at
"""


def charge_writes(
    caller: Caller, memory_id: UUID, writes: int, growth: int = 0, *, past_limits: bool = False
) -> str:
    """Call it within the transaction that makes them. It raises if the plan has no room.

    Returns a notice for the writer, or nothing.
    """
    if not writes:
        return ""
    notice = "" if past_limits else quotas.require_write(caller.workspace_id, writes, growth)
    sql.run(_COUNT, [caller.workspace_id, memory_id, caller.actor_id, writes, 0, growth])
    return notice


@contextmanager
def charged_recall(caller: Caller, memory_id: UUID) -> Iterator[None]:
    """A search that fails is not counted."""
    quotas.require_recall(caller.workspace_id)
    yield
    try:
        sql.run(_COUNT, [caller.workspace_id, memory_id, caller.actor_id, 0, 1, 0])
    except IntegrityError:
        # Unlike a write, a recall holds no lock that a deletion would wait for.
        raise NotFound("This workspace has just been deleted.") from None


def count_growth(workspace_id: UUID, memory_id: UUID, growth: int) -> None:
    if growth:
        sql.run(_COUNT, [workspace_id, memory_id, NOBODY, 0, 0, growth])


def count_as_emptied(workspace_id: UUID, memory_id: UUID) -> None:
    usage = Usage.objects.of(workspace_id).filter(memory_id=memory_id)
    count_growth(workspace_id, memory_id, -usage.aggregate(sum=Sum("growth", default=0))["sum"])


def gather_shares() -> None:
    sql.run(_GATHER)
