"""Lead a person who opens the address of a form, or of a part of a page, to a whole page.

A sign-in leads on to whatever address it was given, and a browser's history keeps them all.
"""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from awareness.dashboard.policy import Handler
from awareness.dashboard.replies import by_script


def lead_to_a_page(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response, match = get_response(request), request.resolver_match
        is_ours = match and match.func.__module__.startswith("awareness.dashboard.")
        if not (match and is_ours and _is_opened(request) and _is_no_page(response)):
            return response
        if memory_id := match.kwargs.get("memory_id"):
            return redirect(reverse("overview", args=[memory_id]))
        if workspace_id := match.kwargs.get("workspace_id"):
            return redirect(reverse("in_workspace:home", args=[workspace_id]))
        return redirect("home")

    return middleware


def _is_opened(request: HttpRequest) -> bool:
    wants_a_page = "text/html" in request.headers.get("Accept", "")
    return request.method == "GET" and wants_a_page and not by_script(request)


def _is_no_page(response: HttpResponse) -> bool:
    if response.status_code != 200 or response.streaming:
        return response.status_code == 405
    is_markup = response["Content-Type"].startswith("text/html")
    return is_markup and b"<!doctype" not in response.content[:200].lower()
