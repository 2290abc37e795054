"""Who can reach a workspace: its keys, its members and its invitations."""

import logging
from datetime import timedelta

from allauth.account.adapter import get_adapter
from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from awareness.accounts import keys, members
from awareness.accounts.callers import Right
from awareness.accounts.models import Access, Role
from awareness.core import rate_limits
from awareness.core.limits import LABEL_CHARS
from awareness.core.redaction import identifier
from awareness.dashboard.pages import PAGE_SIZE, Visit, submitted, workspace_page
from awareness.workflows import credentials, preferences, usage
from memories.catalog import list_memories

logger = logging.getLogger(__name__)

MAILS_A_DAY = 50


class KeyForm(forms.Form):
    name = forms.CharField(max_length=LABEL_CHARS)
    access = forms.ChoiceField(choices=Access)
    memory_id = forms.CharField(required=False)
    user_id = forms.CharField(required=False, max_length=LABEL_CHARS)
    days = forms.IntegerField(required=False, min_value=1, max_value=3650)

    def clean_user_id(self) -> str:
        """In the form in which writes store it."""
        return identifier(self.cleaned_data["user_id"])


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role)
    email = forms.EmailField(required=False)


@workspace_page
def key_list(visit: Visit) -> HttpResponse:
    caller, secret = visit.caller, ""
    if visit.posted:
        given = submitted(KeyForm(visit.form))
        days = given.pop("days")
        expires_at = timezone.now() + timedelta(days=days) if days else None
        secret = credentials.create_key(caller, expires_at=expires_at, **given).secret
    every = keys.list_keys(caller)
    return visit.render(
        "keys",
        secret=secret,
        keys=every.select_related("memory", "member__user")[visit.offset :][:PAGE_SIZE],
        pager=visit.pager(every.count()),
        choices=list_memories(caller).order_by("name"),
        accesses=Access.choices,
    )


@require_POST
@workspace_page
def revoke_key(visit: Visit, key_id: str) -> HttpResponse:
    keys.revoke_key(visit.caller, key_id)
    return visit.done("The key is revoked.", "keys")


@workspace_page
def member_list(visit: Visit) -> HttpResponse:
    return _members(visit)


@require_POST
@workspace_page
def invite(visit: Visit) -> HttpResponse:
    given = submitted(RoleForm(visit.form))
    address = given["email"] if settings.SENDS_MAIL else ""
    if address:
        bucket = f"invitations:{visit.member.user_id}"
        rate_limits.spend(bucket, limit=MAILS_A_DAY, seconds=86_400, what="invitations by mail")
    link = usage.invite(visit.caller, given["role"])
    if address and _mail(visit, address, link):
        return visit.done(f"An invitation is on its way to {address}.", "members")
    return _members(visit, secret=link, undelivered=address)


@require_POST
@workspace_page
def withdraw(visit: Visit, invitation_id: str) -> HttpResponse:
    members.withdraw_invitation(visit.caller, invitation_id)
    return visit.done("The invitation is withdrawn.", "members")


@require_POST
@workspace_page
def change_member(visit: Visit, member_id: str) -> HttpResponse:
    if "remove" not in visit.form:
        members.change_role(visit.caller, member_id, submitted(RoleForm(visit.form))["role"])
        return visit.done("The role is changed.", "members")
    preferences.remove_member(visit.caller, member_id)
    if member_id == str(visit.member.id):
        return visit.done_at("You have left the workspace.", reverse("home"))
    return visit.done("The member, their keys and their preferences are removed.", "members")


def _members(visit: Visit, **context: str) -> HttpResponse:
    caller = visit.caller
    return visit.render(
        "members",
        people=members.list_members(caller),
        invitations=members.list_invitations(caller) if caller.may(Right.ADMINISTER) else [],
        roles=Role.choices,
        **context,
    )


def _mail(visit: Visit, address: str, link: str) -> bool:
    try:
        get_adapter().send_mail(
            "dashboard/mail/invitation", address, {"member": visit.member, "link": link}
        )
    except OSError as error:
        logger.warning("An invitation was not sent: %s", type(error).__name__)
        return False
    return True
