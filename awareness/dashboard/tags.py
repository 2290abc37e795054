"""Template tags and filters, built into every template."""

from datetime import datetime
from typing import Any

from django import template
from django.conf import settings
from django.forms.utils import flatatt
from django.template.defaulttags import CsrfTokenNode
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from awareness.accounts.callers import Caller, Right
from awareness.accounts.members import memberships
from awareness.accounts.models import Role
from awareness.core.text import labelled_lines
from awareness.dashboard import markup, pages
from awareness.workflows import usage
from billing import payments
from billing.models import Account
from memories.catalog import list_memories

register = template.Library()
register.filter(markup.markdown)
register.filter(labelled_lines)
register.filter(payments.suspended_customers)

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))
_MEMORIES_IN_MENU = 20


@register.simple_block_tag(takes_context=True)
def form(
    context: template.Context,
    content: str,
    name: str,
    *arguments: object,
    plain: bool = False,
    **attributes: str,
) -> SafeString:
    """A form that posts to the named route. Unless `plain`, an error leaves the page as it is."""
    action = reverse(name, args=arguments)
    attributes = {key.replace("_", "-"): value for key, value in attributes.items()}
    attributes |= {"method": "post", "action": action} | ({} if plain else {"hx-post": action})
    workspace = getattr(context.get("member"), "workspace_id", "")
    return format_html(
        '<form{}>{}<input type="hidden" name="workspace" value="{}">{}</form>',
        *(flatatt(attributes), CsrfTokenNode().render(context), workspace, content),
    )


@register.simple_tag
def icon(name: str) -> SafeString:
    sprite = static("dashboard/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.filter
def ago(moment: datetime | None) -> SafeString | str:
    if moment is None:
        return "never"
    seconds = (timezone.now() - moment).total_seconds()
    if -60 < seconds < 30 * 86_400:
        spans = (f"{seconds // size:.0f} {unit} ago" for unit, size in _UNITS if seconds >= size)
        words = next(spans, "just now")
    else:
        words = f"{moment.day} {moment:%b %Y}"
    exact = f"{moment:%Y-%m-%d %H:%M} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def seconds_until(moment: datetime) -> int:
    return round((moment - timezone.now()).total_seconds())


@register.filter
def as_it_is(moment: datetime) -> str:
    """In its own zone, which Django would change to UTC."""
    return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M %Z}"


@register.filter
def spaced(name: str) -> str:
    return str(name).replace("_", " ")


@register.simple_tag
def sends_mail() -> bool:
    return bool(settings.SENDS_MAIL)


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
        "administers": caller.may(Right.ADMINISTER),
    }


@register.inclusion_tag("dashboard/parts/warnings.html", takes_context=True)
def limit_warnings(context: template.Context) -> dict[str, Any]:
    member = context.get("member")
    if not (settings.BILLING and member and member.role == Role.OWNER):
        return {}
    owing = Account.objects.filter(workspace=member.workspace_id).exclude(owing_since=None)
    return {"meters": usage.nearly_full(member.workspace_id), "owing": owing.exists()}


@register.inclusion_tag("dashboard/parts/link.html", takes_context=True)
def nav_link(
    context: template.Context,
    label: str,
    name: str,
    *arguments: object,
    also: str = "",
    icon: str = "",
) -> dict[str, Any]:
    """It is marked as current on its own page, and on those that `also` names."""
    match = context["request"].resolver_match
    current = match and match.url_name in (name, *also.split())
    return {
        "label": label,
        "url": reverse(name, args=arguments),
        "current": current,
        "symbol": icon,
    }
