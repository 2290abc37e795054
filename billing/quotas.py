"""Refuse what a workspace's plan has no room for. With billing off, nothing here asks anything."""

import contextlib
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.template.defaultfilters import filesizeformat

from awareness.core import rate_limits, sql
from awareness.core.errors import RateLimited, Refusal
from awareness.core.redis import RedisDown
from billing.plans import Standing, standing_of

WARN_AT_PER_CENT = 80
# Automatic capture never retries, so a write that is refused is lost.
GRACE_PER_CENT = 110
_RATE_CACHE_SECONDS = 5
_TAKE_TURN = "SELECT pg_advisory_xact_lock(hashtextextended(%(limit)s, 0))"

# For one, and for any other number.
_NOUNS = {
    "monthly_writes": ("write a month", "writes a month"),
    "monthly_recalls": ("recall a month", "recalls a month"),
    "stored_bytes": ("of stored text", "of stored text"),
    "memories": ("memory", "memories"),
    "seats": ("member", "members"),
    "held_tasks": ("task held at once", "tasks held at once"),
    "requests_per_minute": ("request a minute", "requests a minute"),
}
_WAYS_OUT = {
    "stored_bytes": "Deleting makes room.",
    "memories": "Deleting one makes room.",
    "seats": "Removing one makes room.",
    "held_tasks": "Finishing one makes room.",
}


def upgrade_url(workspace_id: UUID) -> str:
    return f"{settings.PUBLIC_URL}/usage?workspace={workspace_id}"


def amount(name: str, number: int) -> str:
    return filesizeformat(number).replace("\xa0", " ") if name == "stored_bytes" else f"{number:,}"


def noun(name: str, number: int | None) -> str:
    one, several = _NOUNS[name]
    return one if number == 1 else several


@dataclass(frozen=True)
class Meter:
    standing: Standing
    name: str
    used: int

    @property
    def limit(self) -> int | None:
        return self.standing.limits[self.name]

    @property
    def resets_on(self) -> str | None:
        return str(self.standing.resets_on) if self.name.startswith("monthly") else None

    def exceeds(self, per_cent: int) -> bool:
        return self.limit is not None and self.used * 100 > self.limit * per_cent

    @property
    def is_high(self) -> bool:
        return bool(self.limit) and self.used * 100 >= (self.limit or 0) * WARN_AT_PER_CENT

    @property
    def facts(self) -> str:
        limit, used = amount(self.name, self.limit or 0), amount(self.name, self.used)
        way_out = f"It resets on {self.resets_on}." if self.resets_on else _WAYS_OUT[self.name]
        plan = "" if self.name in self.standing.overridden else f"'s {self.standing.plan_name} plan"
        return (
            f"This workspace{plan} has a limit of {limit} {noun(self.name, self.limit)}, "
            f"and it has used {used}. {way_out}"
        )

    @property
    def plainly(self) -> str:
        """For a page, which has its own link to Usage."""
        by_staff = _set_by_staff(self.standing, self.name)
        return f"{self.facts} {by_staff or 'An owner can upgrade under Usage.'}"

    def __str__(self) -> str:
        """In words that an agent can pass on to its user."""
        return f"{self.facts} {_how_to_raise(self.standing, self.name)}"


class OverLimit(Refusal):
    status = 402
    code = "LIMIT_REACHED"

    def __init__(self, meter: Meter) -> None:
        super().__init__(f"Refused by a plan limit. {meter}", plainly=meter.plainly)
        self.meter = meter

    def body(self) -> dict[str, object]:
        facts = {name: getattr(self.meter, name) for name in ("name", "limit", "used", "resets_on")}
        return {
            **super().body(),
            "limit": {**facts, "upgrade_url": upgrade_url(self.meter.standing.workspace_id)},
        }


def require_write(workspace_id: UUID, writes: int, growth: int) -> str:
    """Returns what to tell a writer whose write is let through past a limit."""
    notice = ""
    if settings.BILLING:
        standing = standing_of(workspace_id)
        for name, more in {"stored_bytes": growth, "monthly_writes": writes}.items():
            _require(Meter(standing, name, standing.used[name]), more, GRACE_PER_CENT)
            if (after := Meter(standing, name, standing.used[name] + more)).exceeds(100):
                notice = f"Over a plan limit: writes stop at {GRACE_PER_CENT}% of it. {after}"
    return notice


def grace_notice(workspace_id: UUID) -> str:
    try:
        return require_write(workspace_id, 0, 0)
    except OverLimit as refusal:
        return f"Over a plan limit: writes have stopped. {refusal.meter}"


def require_recall(workspace_id: UUID) -> None:
    if settings.BILLING:
        standing = standing_of(workspace_id)
        _require(Meter(standing, "monthly_recalls", standing.used["monthly_recalls"]), 1)


def require_room(workspace_id: UUID, name: str, others: QuerySet[Any]) -> None:
    """For one more beside `others`. Whoever asks next waits until this transaction has ended."""
    if settings.BILLING and (standing := standing_of(workspace_id)).limits[name] is not None:
        sql.execute(_TAKE_TURN, {"limit": f"{name} {workspace_id}"})
        _require(Meter(standing, name, others.count()), 1)


def limit_rate(workspace_id: UUID) -> None:
    if not settings.BILLING:
        return
    standing = _rate(workspace_id, time.monotonic() // _RATE_CACHE_SECONDS)
    if (limit := standing.limits["requests_per_minute"]) is None:
        return
    try:
        # Without Redis, serving too much is better than serving nothing.
        with contextlib.suppress(RedisDown):
            what = "requests for this workspace's plan"
            rate_limits.spend(f"workspace:{workspace_id}", limit=limit, seconds=60, what=what)
    except RateLimited as refusal:
        message = f"{refusal.message} {_how_to_raise(standing, 'requests_per_minute')}"
        raise RateLimited(message, retry_after=refusal.retry_after) from None


@lru_cache(maxsize=4096)
def _rate(workspace_id: UUID, moment: float) -> Standing:
    return standing_of(workspace_id)


def _how_to_raise(standing: Standing, name: str) -> str:
    url, by_staff = upgrade_url(standing.workspace_id), _set_by_staff(standing, name)
    return f"{by_staff} See {url}" if by_staff else f"An owner can upgrade at {url}"


def _set_by_staff(standing: Standing, name: str) -> str:
    if name not in standing.overridden and not standing.is_granted:
        return ""
    what = "set this limit" if name in standing.overridden else "chose this plan"
    return f"Whoever runs this server {what}, so an upgrade does not lift it: ask them."


def _require(meter: Meter, more: int, per_cent: int = 100) -> None:
    if Meter(meter.standing, meter.name, meter.used + more).exceeds(per_cent):
        raise OverLimit(meter)
