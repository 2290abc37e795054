"""Usage, added up for people to read."""

from dataclasses import dataclass
from datetime import date
from typing import Any
from uuid import UUID

from django.db.models import QuerySet, Sum

from awareness.accounts.audit_log import actor_names
from billing.metering import NOBODY
from billing.models import Usage


@dataclass(frozen=True)
class AgentUsage:
    name: str
    writes: int
    recalls: int


def usage_since(workspace_id: UUID, first: date, memory_id: UUID | None = None) -> QuerySet[Usage]:
    usage = Usage.objects.of(workspace_id).filter(day__gte=first).exclude(actor_id=NOBODY)
    return usage.filter(memory_id=memory_id) if memory_id else usage


def by_day(usage: QuerySet[Usage], meter: str) -> dict[date, int]:
    return dict(usage.values_list("day").annotate(total=Sum(meter)))


def by_agent(workspace_id: UUID, usage: QuerySet[Usage]) -> list[AgentUsage]:
    """The busiest first."""
    rows = list(summed(usage, "actor_id"))
    names = actor_names(workspace_id, [row[0] for row in rows])
    agents = [AgentUsage(names[actor], writes, recalls) for actor, writes, recalls in rows]
    return sorted(agents, key=lambda each: (-each.writes - each.recalls, each.name))


def summed(usage: QuerySet[Usage], *groups: str) -> QuerySet[Any, Any]:
    """Each group, followed by its writes and its recalls."""
    return usage.values_list(*groups).annotate(Sum("writes"), Sum("recalls")).order_by(*groups)
