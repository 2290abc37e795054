"""Template tags and filters, built into every template."""

import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from allauth.account.adapter import get_adapter
from django import template
from django.conf import settings
from django.forms.utils import flatatt
from django.template.defaulttags import CsrfTokenNode
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from awareness.core.text import labelled_lines
from awareness.dashboard import forms, markup, once, pages
from awareness.dashboard.addresses import address
from awareness.dashboard.paging import Page
from billing import payments

register = template.Library()
register.filter(markup.markdown)
register.filter(labelled_lines)
register.filter(payments.suspended_customers)

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60))


@register.simple_block_tag(takes_context=True)
def form(
    context: template.Context,
    content: str,
    name: str,
    *arguments: object,
    shows: forms.Values | None = None,
    stay: bool = False,
    plain: bool = False,
    **attributes: str,
) -> SafeString:
    """A form that posts to the named route. The browser itself sends a `plain` one: a download.

    What is typed in it is kept under its address and its `id`, or else its hidden fields' values.
    """
    member = context.get("member")
    action = address(member, name, *arguments)
    attributes = {key.replace("_", "-"): value for key, value in attributes.items()}
    attributes |= {"method": "post", "action": action} | ({} if plain else {"hx-post": action})
    hidden = {
        pages.WORKSPACE: getattr(member, "workspace_id", ""),
        once.NONCE: secrets.token_hex(16),
        forms.SEEN: shows and forms.fingerprints(shows),
        "stay": stay,
    }
    inputs = format_html_join(
        "", '<input type="hidden" name="{}" value="{}">', (x for x in hidden.items() if x[1])
    )
    token = CsrfTokenNode().render(context)
    return format_html("<form{}>{}{}{}</form>", flatatt(attributes), token, inputs, content)


@register.simple_tag(takes_context=True)
def workspace_url(context: template.Context, name: str, *arguments: object) -> str:
    return address(context.get("member"), name, *arguments)


@register.inclusion_tag("dashboard/parts/picker.html")
def picker(
    name: str,
    url: str,
    chosen: Iterable[tuple[object, str]] = (),
    *,
    label: str,
    single: bool = False,
) -> dict[str, Any]:
    """`chosen` holds values with their labels, and `url` is answered by `Visit.options`."""
    return {"name": name, "url": url, "chosen": chosen, "label": label, "single": single}


@register.inclusion_tag("dashboard/parts/page_links.html", takes_context=True)
def pager(context: template.RequestContext, page: Page[Any], label: str = "") -> dict[str, Any]:
    def link(offset: int | None) -> str:
        query = context.request.GET.copy()
        query[page.parameter] = str(offset)
        return "" if offset is None else f"?{query.urlencode()}"

    return {"previous": link(page.previous), "next": link(page.next), "label": label}


@register.simple_tag
def icon(name: str) -> SafeString:
    sprite = static("dashboard/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.filter(expects_localtime=True)
def when(moment: datetime | None) -> SafeString | str:
    return _time(moment, f"{moment.day} {moment:%b %Y, %H:%M}") if moment else "never"


@register.filter(expects_localtime=True)
def ago(moment: datetime | None) -> SafeString | str:
    if moment is None:
        return "never"
    seconds = (timezone.now() - moment).total_seconds()
    if -60 < seconds < 30 * 86_400:
        spans = (f"{seconds // size:.0f} {unit} ago" for unit, size in _UNITS if seconds >= size)
        words = next(spans, "just now")
    else:
        words = f"{moment.day} {moment:%b %Y}"
    return _time(moment, words)


def _time(moment: datetime, words: str) -> SafeString:
    exact = as_it_is(moment)
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def seconds_until(moment: datetime) -> int:
    return round((moment - timezone.now()).total_seconds())


@register.filter
def as_it_is(moment: datetime) -> str:
    """In its own zone, which Django would change to the viewer's."""
    return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M %Z}"


@register.filter
def spaced(name: str) -> str:
    return str(name).replace("_", " ")


@register.simple_tag(takes_context=True)
def may_sign_up(context: template.RequestContext) -> bool:
    return bool(get_adapter().is_open_for_signup(context.request))


@register.simple_tag
def sends_mail() -> bool:
    return bool(settings.SENDS_MAIL)
