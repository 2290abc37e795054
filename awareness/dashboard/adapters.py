"""How allauth behaves here: who may sign up, which workspace they get, and how failures look."""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from requests import RequestException

from awareness.accounts.models import User
from awareness.core.errors import Refusal, Unavailable
from awareness.core.ids import parse_id
from awareness.core.middleware import refusal_for
from awareness.core.text import one_spaced
from awareness.dashboard.refusals import refuse
from awareness.dashboard.signin import INVITATION, remembered_invitation
from awareness.dashboard.workspace.mail import MailingAdapter
from awareness.workflows import usage
from awareness.workflows.onboarding import open_workspace

logger = logging.getLogger(__name__)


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
        usage.join(user, parse_id(request.session.get(INVITATION)))
    except Refusal as refusal:
        raise ImmediateHttpResponse(refuse(request, refusal)) from None
