"""Where a workspace stands: its plan, its limits and this month's usage, in one query."""

from dataclasses import dataclass
from datetime import date, timedelta
from uuid import UUID

from django.conf import settings

from awareness.core import sql
from billing.models import Limits

LIMITS = tuple(field.name for field in Limits._meta.fields)

_STANDING = "SELECT billing_standing(%(workspace)s, %(billing)s, %(grace)s)"


@dataclass(frozen=True)
class Standing:
    workspace_id: UUID
    plan_id: int | None
    plan_name: str
    month: date
    # Of the limits that are metered.
    used: dict[str, int]
    # None is no limit.
    limits: dict[str, int | None]
    # The limits that staff have set for this workspace, and whether they chose its plan.
    overridden: frozenset[str] = frozenset()
    is_granted: bool = False

    @property
    def resets_on(self) -> date:
        return (self.month + timedelta(days=32)).replace(day=1)


def standing_of(workspace_id: UUID) -> Standing:
    """The migration `standing` defines the function."""
    grace = timedelta(days=settings.PAYMENT_GRACE_DAYS)
    given = {"workspace": workspace_id, "billing": settings.BILLING, "grace": grace}
    ((found,),) = sql.execute(_STANDING, given)
    plan, account = found["plan"] or {}, found["account"] or {}
    limits = {x: plan.get(x) if account.get(x) is None else account[x] for x in LIMITS}
    month = date.fromisoformat(found["month"])
    return Standing(
        workspace_id,
        plan.get("id"),
        plan.get("name") or "Unlimited",
        month,
        found["used"],
        limits,
        overridden=frozenset(x for x in LIMITS if account.get(x) is not None),
        is_granted=account.get("granted_plan_id") is not None,
    )
