"""allauth takes every mail for sent. These make its pages say what became of one."""

from enum import Enum
from typing import Any

from allauth.account import forms, views
from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import context, ratelimit
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from awareness.accounts.mail import UNSENT, log_unsent

_CONFIRMATION_SENT = "account/messages/email_confirmation_sent.txt"


class Fate(Enum):
    SENT = "sent"
    FAILED = "failed"
    NO_SERVER = "no server"


def last_mail(request: HttpRequest) -> Fate | None:
    """None if this request has not tried to send one."""
    return request.META.get("awareness.last_mail")


class MailingAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def send_mail(self, template_prefix: str, email: str, details: dict[str, Any]) -> None:
        fate = Fate.SENT if settings.SENDS_MAIL else Fate.NO_SERVER
        try:
            super().send_mail(template_prefix, email, details)
        except UNSENT as error:
            log_unsent(error)
            fate = Fate.FAILED
        context.request.META["awareness.last_mail"] = fate

    def send_confirmation_mail(self, request: HttpRequest, confirmation: Any, signup: bool) -> None:
        super().send_confirmation_mail(request, confirmation, signup)
        # A mail that did not go is no reason to make them wait for the next.
        if last_mail(request) is Fate.FAILED:
            ratelimit.clear(
                request, action="confirm_email", key=confirmation.email_address.email.lower()
            )

    def add_message(
        self,
        request: HttpRequest,
        level: int,
        message_template: str | None = None,
        message_context: dict[str, Any] | None = None,
        **more: Any,
    ) -> None:
        address, fate = (message_context or {}).get("email"), last_mail(request)
        if message_template == _CONFIRMATION_SENT and fate is Fate.FAILED:
            messages.warning(
                request,
                f"{address} is on your account, but the mail to confirm it could not be sent. "
                "You can ask for it again on your account's Email page.",
            )
        elif message_template == _CONFIRMATION_SENT and fate is Fate.NO_SERVER:
            said = f"{address} is on your account. This server sends no mail to confirm it."
            messages.success(request, said)
        # Only the last message is shown, and that they are signed in is plain to see.
        elif fate is None or message_template != "account/messages/logged_in.txt":
            super().add_message(request, level, message_template, message_context, **more)


class ResetPasswordForm(forms.ResetPasswordForm):  # type: ignore[misc]
    def save(self, request: HttpRequest, **options: Any) -> str:
        """An unknown address gets a mail too, so a failure does not tell who has an account."""
        address: str = super().save(request, **options)
        if last_mail(request) is Fate.FAILED:
            self.add_error(
                "email", "The mail could not be sent. Try again, or ask whoever runs this server."
            )
            page = render(request, "account/password_reset.html", {"form": self}, status=503)
            raise ImmediateHttpResponse(page)
        return address


class EmailView(views.EmailView):  # type: ignore[misc]
    def get_context_data(self, **given: Any) -> dict[str, Any]:
        shown: dict[str, Any] = super().get_context_data(**given)
        return shown | {"has_unverified": not all(x.verified for x in shown["emailaddresses"])}

    def post(self, request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        """allauth passes over a second request for a mail, and one for no address, in silence."""
        response: HttpResponse = super().post(request, *arguments, **options)
        if response.status_code == 302 and not len(messages.get_messages(request)):
            if "action_add" in request.POST:
                messages.warning(request, "The address is added, but no mail was sent just now.")
            elif "action_send" in request.POST and request.POST.get("email"):
                said = "No mail was sent, as one was asked for just now. Wait three minutes."
                messages.warning(request, said)
            else:
                messages.error(request, "Choose one of your addresses first.")
        return response
