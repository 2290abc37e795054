"""Count writes, recalls and stored bytes in Postgres. A count commits with what it counts."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import IntegrityError
from django.db.models import Sum

from awareness.accounts.callers import Caller, workspace_gone
from awareness.core import sql
from awareness.core.tenancy import ACROSS_TENANTS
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
{_INTO} VALUES (%(workspace)s, (now() AT TIME ZONE 'UTC')::date, %(memory)s, %(actor)s,
                pg_backend_pid(), %(writes)s, %(recalls)s, %(growth)s)
{_OR_ADD}
"""
# One statement, so that no reader sees a share both loose and in its total, or in neither.
_GATHER = f"""{ACROSS_TENANTS}
WITH loose AS (
    DELETE FROM billing_usage WHERE (id, workspace_id) IN
    (SELECT id, workspace_id FROM billing_usage WHERE NOT share = 0 FOR UPDATE SKIP LOCKED)
    RETURNING *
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
    caller: Caller,
    memory_id: UUID,
    writes: int,
    growth: int = 0,
    *,
    past_limits: bool = False,
    unlisted: bool = False,
) -> str:
    """Call it within the transaction that makes them. It raises if the plan has no room.

    What is `unlisted` counts towards the plan, but no report shows who did it, or where. Returns a
    notice for the writer, or nothing.
    """
    if not writes:
        return ""
    notice = "" if past_limits else quotas.require_write(caller.workspace_id, writes, growth)
    actor = NOBODY if unlisted else caller.actor_id
    _count(caller.workspace_id, memory_id, actor, writes=writes, growth=growth)
    return notice


@contextmanager
def charged_recall(caller: Caller, memory_id: UUID, *, unlisted: bool = False) -> Iterator[None]:
    """A search that fails is not counted."""
    quotas.require_recall(caller.workspace_id)
    yield
    try:
        _count(caller.workspace_id, memory_id, NOBODY if unlisted else caller.actor_id, recalls=1)
    except IntegrityError:
        # Unlike a write, a recall holds no lock that a deletion would wait for.
        raise workspace_gone() from None


def count_growth(workspace_id: UUID, memory_id: UUID, growth: int) -> None:
    if growth:
        _count(workspace_id, memory_id, NOBODY, growth=growth)


def count_as_emptied(workspace_id: UUID, memory_id: UUID) -> None:
    usage = Usage.objects.of(workspace_id).filter(memory_id=memory_id)
    count_growth(workspace_id, memory_id, -usage.aggregate(sum=Sum("growth", default=0))["sum"])


def gather_shares() -> None:
    sql.run(_GATHER)


def _count(workspace: UUID, memory: UUID, actor: UUID, **counts: int) -> None:
    place = {"workspace": workspace, "memory": memory, "actor": actor}
    sql.execute(_COUNT, {**place, "writes": 0, "recalls": 0, "growth": 0, **counts})
