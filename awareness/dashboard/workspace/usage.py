"""Usage and billing."""

import csv
from datetime import date, timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from awareness.accounts.audit_log import actor_names
from awareness.dashboard.charts import day_chart
from awareness.dashboard.pages import personal_page, require_member, workspace_page
from awareness.dashboard.visits import Visit
from awareness.protocol.fields import Count, Input
from awareness.workflows import usage
from billing import payments, reports
from billing.gateway import takes_payments
from billing.models import Account, Limits, Plan
from billing.plans import LIMITS
from billing.quotas import Meter, amount, noun
from memories.catalog import list_memories

DAYS = 30
# A spreadsheet reads a cell that starts with a digit as a number or a date, if it can.
_NOT_TEXT = tuple("=+-@＝＋－＠0123456789")


class PlanInput(Input):
    plan = Count(0, 2**31, default=0)


@workspace_page
def overview(visit: Visit) -> HttpResponse:
    workspace_id = visit.member.workspace_id
    first = timezone.now().date() - timedelta(days=DAYS - 1)
    recent, meters = reports.usage_since(workspace_id, first), usage.meters(workspace_id)
    standing, plans = meters[0].standing, Plan.objects.all() if settings.BILLING else []
    offered = [x for x in plans if x.is_default or x.stripe_price_id or x.id == standing.plan_id]
    account = Account.objects.filter(workspace=workspace_id).first()
    # A plan that staff granted hides the one that is paid for.
    arrived = {str(standing.plan_id), str(account and account.paid_plan_id), None}
    return visit.render(
        "usage",
        billing=settings.BILLING,
        takes_payments=takes_payments(),
        standing=standing,
        account=account,
        overrides=[_allowance(account, x) for x in LIMITS if account and x in standing.overridden],
        awaiting=visit.query.get("awaiting") not in arrived,
        meters=[(each, *_reading(each)) for each in meters],
        plans=[(plan, [_allowance(plan, name) for name in LIMITS]) for plan in offered],
        writes=day_chart(reports.by_day(recent, "writes"), first, DAYS),
        recalls=day_chart(reports.by_day(recent, "recalls"), first, DAYS),
    )


@require_POST
@personal_page
def pay(request: HttpRequest, workspace_id: str = "") -> HttpResponse:
    """Not a workspace_page, which a suspension would close."""
    visit = Visit(request, require_member(request))
    plan_id, caller = PlanInput.parse(visit.form).plan, visit.caller
    return redirect(
        payments.checkout_url(caller, plan_id) if plan_id else payments.portal_url(caller)
    )


@workspace_page
def as_csv(visit: Visit) -> HttpResponse:
    workspace_id = visit.member.workspace_id
    rows = list(
        reports.summed(reports.usage_since(workspace_id, date.min), "day", "memory_id", "actor_id")
    )
    memories = dict(list_memories(visit.caller).values_list("id", "name"))
    actors = actor_names(workspace_id, {row[2] for row in rows})
    headers = {"Content-Disposition": 'attachment; filename="usage.csv"'}
    # Without the mark, Excel does not take it for UTF-8.
    response = HttpResponse("\ufeff", content_type="text/csv; charset=utf-8", headers=headers)
    table = csv.writer(response, quoting=csv.QUOTE_ALL)
    table.writerow(["day", "memory", "agent", "agent_id", "writes", "recalls"])
    for day, memory_id, actor_id, writes, recalls in rows:
        names = memories.get(memory_id, "A deleted memory"), actors[actor_id]
        table.writerow([day, *map(_as_text, names), actor_id, writes, recalls])
    return response


def _reading(meter: Meter) -> tuple[str, str]:
    """What is used, and the words that follow it."""
    name, used = meter.name, amount(meter.name, meter.used)
    if meter.limit is not None:
        return used, f"of {amount(name, meter.limit)} {noun(name, meter.limit)}"
    return used, noun(name, meter.used).replace("a month", "this month").removesuffix(" at once")


def _allowance(limits: Limits, name: str) -> str:
    if (limit := getattr(limits, name)) is None:
        return f"Unlimited {noun(name, limit).removeprefix('of ')}"
    return f"{amount(name, limit)} {noun(name, limit)}"


def _as_text(cell: str) -> str:
    # In some locales a semicolon starts a new cell, whatever the quotes say.
    parts = cell.split(";")
    return ";".join(f"'{x}" if x.lstrip().startswith(_NOT_TEXT) else x for x in parts)
