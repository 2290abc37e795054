"""How a page is rendered, and how the browser is told that a form was carried out."""

from typing import Any
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from squads.schedules.timing import zones

# Marks a reply that holds messages for the page that is open, and nothing to swap in.
NOTICE_HEADER = "Awareness-Notice"


class Done(HttpResponseRedirect):
    """A warning stays until it is dismissed."""

    def __init__(self, address: str, message: str, *, warns: bool = False) -> None:
        super().__init__(address)
        self.message, self.warns = message, warns


def zone_of(request: HttpRequest) -> ZoneInfo:
    """The browser keeps its zone in a cookie."""
    name = unquote(request.COOKIES.get("awareness_zone", ""))
    return ZoneInfo(name if name in zones() else "UTC")


def show(
    request: HttpRequest, template: str, context: dict[str, Any] | None = None, status: int = 200
) -> HttpResponse:
    # For rendering only: quotas and totals count their days in UTC, whoever asks.
    with timezone.override(zone_of(request)):
        return render(request, f"dashboard/{template}.html", context, status=status)


def by_script(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def delivered(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """A redirect to the page that is open becomes a refresh in place, which keeps other forms."""
    if isinstance(response, Done):
        level = messages.WARNING if response.warns else messages.SUCCESS
        messages.add_message(request, level, response.message)
    if not (by_script(request) and response.status_code == 302):
        return response
    to = urlsplit(response["Location"])
    here = urlsplit(request.headers.get("HX-Current-URL", ""))
    is_here = not to.netloc and to.path == here.path and to.query in ("", here.query)
    if request.method != "POST" or not (is_here or "stay" in request.POST):
        return HttpResponseClientRedirect(response["Location"])
    notice = show(request, "parts/toasts")
    notice[NOTICE_HEADER] = "done"
    return notice
