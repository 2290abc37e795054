"""Ways in, beside allauth's own pages: sign-in links, invitations, and who may sign up."""

import logging
from typing import Any

from allauth.account.utils import perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.http import require_GET
from requests import RequestException

from awareness.accounts import members
from awareness.accounts.login_links import redeem_login_link
from awareness.accounts.models import Invitation, User
from awareness.core.errors import NotFound, Refusal, Unavailable
from awareness.core.ids import parse_id
from awareness.core.middleware import refusal_for
from awareness.core.text import one_spaced
from awareness.dashboard.addresses import address
from awareness.dashboard.pages import page, personal_page, signed_in
from awareness.dashboard.refusals import refuse
from awareness.dashboard.replies import Done, show
from awareness.dashboard.workspace.mail import MailingAdapter
from awareness.workflows import usage
from awareness.workflows.onboarding import open_workspace

logger = logging.getLogger(__name__)

_INVITATION = "invitation"


@page
@require_GET
def login_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    response: HttpResponse = perform_login(request, redeem_login_link(secret))
    return response


@page
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    found = members.find_invitation(secret)
    if request.user.is_authenticated:
        return _offer(request, found, by_link=True)
    request.session[_INVITATION] = str(found.id)
    return show(request, "invitation", {"invitation": found})


@personal_page
def invitation_after_signing_in(request: HttpRequest) -> HttpResponse:
    """By whichever way they signed in, the dashboard leads here first."""
    found = remembered_invitation(request)
    if request.method == "POST" and not (found and request.POST.get(_INVITATION) == str(found.id)):
        raise NotFound("That invitation is no longer open here. Follow its link again.")
    return _offer(request, found, by_link=False) if found else redirect("home")


def remembered_invitation(request: HttpRequest) -> Invitation | None:
    """The one that they opened before they were signed in, if it is still open."""
    if invitation_id := request.session.get(_INVITATION):
        return members.open_invitations().filter(id=parse_id(invitation_id)).first()
    return None


def _offer(request: HttpRequest, found: Invitation, *, by_link: bool) -> HttpResponse:
    user = signed_in(request)
    joined = members.memberships(user).filter(workspace=found.workspace_id).first()
    if request.method != "POST":
        if joined or by_link:
            request.session.pop(_INVITATION, None)
        return show(
            request, "invitation", {"invitation": found, "joined": joined, "by_link": by_link}
        )
    # Even if joining is refused, or the dashboard would lead back here for ever.
    request.session.pop(_INVITATION, None)
    if "later" in request.POST:
        return redirect("home")
    member = usage.join(user, found.id)
    return Done(address(member, "home"), f"You are in {member.workspace.name}.")


class AccountOutages(MiddlewareMixin):
    """allauth's pages and the console are for people too, who would otherwise be given JSON."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if request.path.startswith("/accounts/oidc/") and isinstance(error, RequestException):
            # allauth does not catch a failure to fetch the provider's settings.
            logger.warning("A sign-in through OpenID Connect failed: %.200s", error)
            error = Unavailable("The sign-in provider cannot be reached. Try again soon.")
        refusal = request.path.startswith(("/accounts/", "/admin/")) and refusal_for(error)
        return refuse(request, refusal) if refusal else None


class AccountAdapter(MailingAdapter):
    def get_reauthentication_methods(self, user: User) -> list[dict[str, str]]:
        """Someone who came by a link or a provider has none, and is led to make one."""
        methods: list[dict[str, str]] = super().get_reauthentication_methods(user)
        url = reverse("account_set_password")
        return methods or [{"id": "set_password", "description": "Set a password", "url": url}]

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return bool(settings.OPEN_SIGNUP or remembered_invitation(request))

    @transaction.atomic
    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        """In one transaction, so that an invitation makes one account however many race for it."""
        super().save_user(request, user, form, commit=True)
        _find_a_workspace(request, user)
        return user


class SocialAccountAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """It asks the adapter above whether sign-up is open."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        if not sociallogin.is_existing and sociallogin.email_addresses:
            # allauth checks that the first is free, but would use the one on a GitHub profile.
            first, *others = sociallogin.email_addresses
            sociallogin.user.email = first.email.lower()
            # Anyone can list an address there, which would keep its owner from signing up here.
            sociallogin.email_addresses = [first, *(each for each in others if each.verified)]

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **_: Any
    ) -> None:
        cause = one_spaced(str(exception or request.GET.get("error", "an unexpected reply")))
        if cause != "access_denied":
            logger.warning("A sign-in through %s failed: %.200s", provider.id, cause)

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: Any, form: Any = None) -> User:
        user: User = super().save_user(request, sociallogin, form)
        # With a form, the adapter above has seen to it.
        if form is None:
            _find_a_workspace(request, user)
        return user


def _find_a_workspace(request: HttpRequest, user: User) -> None:
    if settings.OPEN_SIGNUP and not remembered_invitation(request):
        open_workspace(user, "My workspace")
        return
    try:
        usage.join(user, parse_id(request.session.get(_INVITATION)))
    except Refusal as refusal:
        raise ImmediateHttpResponse(refuse(request, refusal)) from None
