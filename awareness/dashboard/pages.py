"""What every page shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from awareness.accounts.callers import Caller
from awareness.accounts.members import memberships
from awareness.accounts.models import Member, User
from awareness.core.errors import Invalid, NotFound, Refusal
from awareness.protocol.client_settings import snippets
from awareness.workflows.credentials import Credentials

View = Callable[..., HttpResponse]

WORKSPACE = "workspace"
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


def page(view: View) -> View:
    """Show refusals as pages. Pages can hold keys, so none is cached."""

    @never_cache
    @wraps(view)
    def serve(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        try:
            response = view(request, **kwargs)
        except Refusal as refusal:
            context = {"refusal": refusal}
            response = render(request, "dashboard/refusal.html", context, status=refusal.status)
            for name, value in refusal.headers().items():
                response[name] = value
        response["Content-Security-Policy"] = _POLICY
        return response

    return serve


def signed_in(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def current_member(request: HttpRequest) -> Member:
    """In the workspace that the form was shown for, or else the one last chosen."""
    members = {str(each.workspace_id): each for each in memberships(signed_in(request))}
    if named := request.POST.get(WORKSPACE):
        member = members.get(named)
    else:
        member = members.get(request.session.get(WORKSPACE, "")) or next(
            iter(members.values()), None
        )
    if member is None:
        raise NotFound("You are not in that workspace. Ask one of its admins for an invitation.")
    return member


def current_caller(request: HttpRequest) -> Caller:
    return Caller.of(current_member(request))


def submitted(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        name, problems = next(iter(form.errors.items()))
        raise Invalid(f"{name}: {problems[0]}")
    return form.cleaned_data


def show_settings(request: HttpRequest, issued: Credentials) -> HttpResponse:
    context = {
        "memory": issued.memory,
        "snippets": snippets(settings.PUBLIC_URL, **issued.secrets()),
    }
    return render(request, "dashboard/settings.html", context)
