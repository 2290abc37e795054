"""Refusals and failures as a person is shown them: over the page, so that what they typed stays."""

import re
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.text import capfirst

from awareness.core.errors import Forbidden, Internal, NotFound, Refusal, Unavailable
from awareness.dashboard.replies import NOTICE_HEADER, by_script, show

# A message for programs opens with the argument at fault, as in "events[0].content: required."
_ARGUMENT = re.compile(r"(?:[\w\[\]]+\.)*([a-z_]+)(?:\[\d+\])?: (.*)", re.DOTALL)
_BARE = {"required.": "Fill this in.", "must not be blank.": "Fill this in."}


def refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    named = _ARGUMENT.fullmatch(refusal.message)
    field, problem = named.groups() if named else ("", refusal.message)
    beside = refusal.plainly or (_BARE.get(problem, capfirst(problem)) if field else problem)
    label = capfirst(field.removesuffix("_id").replace("_", " "))
    # Where the form has no such field, the words must say what they are about.
    says_what = refusal.plainly or not field or problem.startswith("no such")
    alone = beside if says_what else f"{label}: {problem}"
    context = {"refusal": refusal, "field": field, "beside": beside, "alone": alone}
    if by_script(request):
        response = show(request, "parts/problems", context, refusal.status)
        response[NOTICE_HEADER] = "refused"
    elif isinstance(refusal, Unavailable | Internal):
        # Without the sidebar, which needs the database.
        page = render_to_string("dashboard/refusal.html", context)
        response = HttpResponse(page, status=refusal.status)
    else:
        response = show(request, "refusal", context, refusal.status)
    for name, value in refusal.headers().items():
        response[name] = value
    return response


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    """Afterwards they come back to the page that they were on, and never to a form's address."""
    if by_script(request):
        return HttpResponse(status=401)
    if request.method == "GET":
        return redirect_to_login(request.get_full_path())
    came_from = urlsplit(request.headers.get("Referer", ""))._replace(scheme="", netloc="")
    is_leaving = request.path == reverse("account_logout")
    return redirect_to_login("/" if is_leaving else came_from.geturl() or "/")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """A browser that has dropped its cookies fails this check before any other."""
    has_cookies = {settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME} & {*request.COOKIES}
    if not request.user.is_authenticated and (by_script(request) or not has_cookies):
        return ask_to_sign_in(request)
    get_token(request)
    return refuse(request, Forbidden("That form was too old, and nothing was done. Try again."))


def not_found(request: HttpRequest) -> HttpResponse:
    return refuse(request, NotFound("There is no such page."))


def server_error(request: HttpRequest) -> HttpResponse:
    return refuse(request, Internal("The server failed. Whoever runs it can find why in its log."))
