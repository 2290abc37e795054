"""Template tags for what stands round every page: the sidebar, the tabs and the banners."""

from typing import Any

from django import template
from django.conf import settings
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.accounts.members import memberships
from awareness.accounts.models import Role
from awareness.core.ids import digest
from awareness.dashboard import pages
from awareness.dashboard.addresses import address
from awareness.workflows import usage
from awareness.workflows.needs import needs_you_count
from billing.models import Account
from memories.catalog import list_memories

register = template.Library()

_MEMORIES_IN_MENU = 20


@register.simple_tag(takes_context=True)
def own_address(context: template.Context) -> str:
    """The path that the browser should show, if this page was asked for without its workspace."""
    member, request = context.get("member"), context.get("request")
    match = request.resolver_match if request and request.method == "GET" else None
    if not (member and match and match.url_name):
        return ""
    return "" if match.kwargs else address(member, match.url_name)


@register.inclusion_tag("dashboard/parts/sidebar.html", takes_context=True)
def sidebar(context: template.RequestContext) -> dict[str, Any]:
    request = context.request
    member = context.get("member") or pages.current_member(request)
    shown = {
        "request": request,
        "member": member,
        "workspaces": memberships(pages.signed_in(request)),
    }
    if member is None or member.workspace.suspended_at:
        return shown
    caller = Caller.of(member)
    memories = list_memories(caller)
    latest = list(memories[:_MEMORIES_IN_MENU])
    memory = context.get("memory") or pages.last_memory(request, caller)
    return shown | {
        "memories": sorted(latest, key=lambda each: each.name.casefold()),
        "memory": memory,
        "waiting": needs_you_count(memory) if memory else "",
        "writes": caller.may(Right.WRITE),
        "administers": caller.may(Right.ADMINISTER),
    }


@register.inclusion_tag("dashboard/parts/warnings.html", takes_context=True)
def limit_warnings(context: template.Context) -> dict[str, Any]:
    member = context.get("member")
    if not (settings.BILLING and member and member.role == Role.OWNER):
        return {}
    owing = Account.objects.filter(workspace=member.workspace_id).exclude(owing_since=None)
    # A warning that was dismissed comes back when the limit is reached, and in the next month.
    month = f"{timezone.now():%Y-%m}"
    dismissed = context["request"].COOKIES.get("awareness_dismissed", "").split(".")

    def key(*facts: object) -> str:
        made = digest(member.workspace_id, month, *facts)[:8]
        return "" if made in dismissed else made

    meters = usage.nearly_full(member.workspace_id)
    return {
        "member": member,
        "meters": [(x, key(x.name, x.limit, x.used >= (x.limit or 0))) for x in meters],
        "owing": next((key(each.owing_since) for each in owing), ""),
    }


@register.inclusion_tag("dashboard/parts/link.html", takes_context=True)
def nav_link(
    context: template.Context,
    label: str,
    name: str,
    *arguments: object,
    also: str = "",
    icon: str = "",
    count: str = "",
) -> dict[str, Any]:
    """It is marked as current on its own page, and on those that `also` names."""
    match = context["request"].resolver_match
    current = match and match.url_name in (name, *also.split())
    return {
        "label": label,
        "url": address(context.get("member"), name, *arguments),
        "current": current,
        "symbol": icon,
        "count": count,
    }
