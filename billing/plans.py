"""Where a workspace stands: its plan, its limits and this month's usage, in one query."""

from dataclasses import dataclass
from datetime import date, timedelta
from uuid import UUID

from django.conf import settings

from awareness.core import sql
from billing.models import Limits

LIMITS = tuple(field.name for field in Limits._meta.fields)

# A grace period ends by the clock, with no job to wait for.
_STANDING = f"""
SELECT p.id, p.name, this.month, used.writes, used.recalls, used.growth,
       {", ".join(f"coalesce(a.{name}, p.{name})" for name in LIMITS)}
FROM (SELECT date_trunc('month', now() AT TIME ZONE 'UTC')::date AS month) this
CROSS JOIN LATERAL (
    SELECT coalesce(sum(writes) FILTER (WHERE day >= this.month), 0)::bigint AS writes,
           coalesce(sum(recalls) FILTER (WHERE day >= this.month), 0)::bigint AS recalls,
           coalesce(sum(growth), 0)::bigint AS growth
    FROM (SELECT month AS day, writes, recalls, growth FROM billing_monthtotal
          WHERE workspace_id = %(workspace)s
          UNION ALL
          SELECT day, writes, recalls, growth FROM billing_usage
          WHERE workspace_id = %(workspace)s AND NOT share = 0) counts
) used
LEFT JOIN billing_account a ON a.workspace_id = %(workspace)s AND %(billing)s
LEFT JOIN billing_plan p ON %(billing)s AND p.id = coalesce(
    a.granted_plan_id,
    CASE WHEN a.owing_since IS NULL OR a.owing_since > now() - %(grace)s THEN a.paid_plan_id END,
    (SELECT id FROM billing_plan WHERE is_default)
)
"""


@dataclass(frozen=True)
class Standing:
    plan_id: int | None
    plan_name: str
    month: date
    # Of the limits that are metered.
    used: dict[str, int]
    # None is no limit.
    limits: dict[str, int | None]

    @property
    def resets_on(self) -> date:
        return (self.month + timedelta(days=32)).replace(day=1)


def standing_of(workspace_id: UUID) -> Standing:
    grace = timedelta(days=settings.PAYMENT_GRACE_DAYS)
    given = {"workspace": workspace_id, "billing": settings.BILLING, "grace": grace}
    plan_id, name, month, writes, recalls, stored, *limits = sql.run(_STANDING, given)[0]
    used = {"monthly_writes": writes, "monthly_recalls": recalls, "stored_bytes": stored}
    return Standing(
        plan_id, name or "Unlimited", month, used, dict(zip(LIMITS, limits, strict=True))
    )
