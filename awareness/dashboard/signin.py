"""Ways in, beside allauth's own pages: sign-in links, invitations, and who may sign up."""

from typing import Any

from allauth.account.utils import perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET

from awareness.accounts import members
from awareness.accounts.login_links import redeem_login_link
from awareness.accounts.models import User
from awareness.core.errors import Refusal
from awareness.core.ids import parse_id
from awareness.dashboard.pages import WORKSPACE, page, refuse, signed_in
from awareness.dashboard.workspace.mail import MailingAdapter
from awareness.workflows import usage
from awareness.workflows.onboarding import open_workspace

_INVITATION = "invitation"


@page
@require_GET
def login_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    response: HttpResponse = perform_login(request, redeem_login_link(secret))
    return response


@page
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    found = members.find_invitation(secret)
    if not request.user.is_authenticated:
        request.session[_INVITATION] = str(found.id)
    elif request.method == "POST":
        member = usage.join(signed_in(request), found.id)
        request.session[WORKSPACE] = str(member.workspace_id)
        return redirect("home")
    return render(request, "dashboard/invitation.html", {"invitation": found})


class AccountAdapter(MailingAdapter):
    def get_reauthentication_methods(self, user: User) -> list[dict[str, str]]:
        """Someone who came by a link or a provider has none, and is led to make one."""
        methods: list[dict[str, str]] = super().get_reauthentication_methods(user)
        url = reverse("account_set_password")
        return methods or [{"id": "set_password", "description": "Set a password", "url": url}]

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return bool(settings.OPEN_SIGNUP or _open_invitation(request))

    @transaction.atomic
    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        """In one transaction, so that an invitation makes one account however many race for it."""
        super().save_user(request, user, form, commit=True)
        _find_a_workspace(request, user)
        return user


class SocialAccountAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """It asks the adapter above whether sign-up is open."""

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> User:
        user: User = super().save_user(request, sociallogin, form)
        # With a form, the adapter above has seen to it.
        if form is None:
            _find_a_workspace(request, user)
        return user


def _find_a_workspace(request: HttpRequest, user: User) -> None:
    if settings.OPEN_SIGNUP and not _open_invitation(request):
        open_workspace(user, "My workspace")
        return
    try:
        usage.join(user, parse_id(request.session.get(_INVITATION)))
    except Refusal as refusal:
        raise ImmediateHttpResponse(refuse(request, refusal)) from None


def _open_invitation(request: HttpRequest) -> bool:
    invitation_id = parse_id(request.session.get(_INVITATION))
    return members.open_invitations().filter(id=invitation_id).exists()
