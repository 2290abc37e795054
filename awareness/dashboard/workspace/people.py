"""A workspace's members, and the invitations that are open."""

from dataclasses import dataclass

from allauth.account.adapter import get_adapter
from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from awareness.accounts import audit_log, members
from awareness.accounts.callers import Right
from awareness.accounts.models import Member, Role
from awareness.core import rate_limits
from awareness.dashboard.forms import Author
from awareness.dashboard.pages import workspace_page
from awareness.dashboard.visits import Visit, submitted
from awareness.dashboard.workspace.mail import Fate, last_mail
from awareness.workflows import preferences, usage

MAILS_A_DAY = 50


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role)
    email = forms.EmailField(required=False, max_length=254)


@dataclass(frozen=True)
class Person:
    """A member, and what the viewer may do to them."""

    member: Member
    is_last_owner: bool
    can_change: bool
    can_remove: bool

    @property
    def role_field(self) -> dict[str, str]:
        return {"role": self.member.role}


@workspace_page
def member_list(visit: Visit) -> HttpResponse:
    return _members(visit)


@require_POST
@workspace_page
def invite(visit: Visit) -> HttpResponse:
    given = submitted(RoleForm(visit.form))
    address = given["email"] if settings.SENDS_MAIL else ""
    link = usage.invite(visit.caller, given["role"], address)
    if address:
        bucket = f"invitations:{visit.member.user_id}"
        rate_limits.spend(bucket, limit=MAILS_A_DAY, seconds=86_400, what="invitations by mail")
        details = {"member": visit.member, "link": link}
        get_adapter().send_mail("dashboard/mail/invitation", address, details)
        if last_mail(visit.request) is Fate.SENT:
            return visit.done(f"An invitation is on its way to {address}.", "members")
        rate_limits.refund(bucket)
    return _members(visit, secret=link, undelivered=address, invited_as=given["role"])


@require_POST
@workspace_page
def withdraw(visit: Visit, invitation_id: str) -> HttpResponse:
    members.withdraw_invitation(visit.caller, invitation_id)
    return visit.done("The invitation is withdrawn.", "members")


@require_POST
@workspace_page
def change_member(visit: Visit, member_id: str) -> HttpResponse:
    removing = "remove" in visit.form
    member = members.member_to_change(visit.caller, member_id, leaving=removing)
    actions = [f"member.make_{role}" for role in Role.values]

    def by(_: object) -> str:
        return audit_log.last_to_change(member.workspace_id, member.id, *actions)

    return _remove(visit, member, by) if removing else _change_role(visit, member, by)


def _change_role(visit: Visit, member: Member, by: Author) -> HttpResponse:
    address = member.user.email
    if not (changes := visit.changes({"role": member.role}, by)):
        return visit.done(
            f"Nothing was changed. The role of {address} is {member.role}.", "members"
        )
    role = submitted(RoleForm(changes))["role"]
    said = f"The role of {address} is now {role}."
    if withdrawn := members.change_role(visit.caller, member.id, role):
        said += (
            f" That withdrew {withdrawn} invitation{pluralize(withdrawn)} of theirs, "
            "for a role that they can no longer give."
        )
    return visit.done(said, "members", warns=bool(withdrawn))


def _remove(visit: Visit, member: Member, by: Author) -> HttpResponse:
    address = member.user.email
    visit.expect({"role": member.role}, by, f"changed the role of {address} to {member.role}")
    preferences.remove_member(visit.caller, member.id)
    if member == visit.member:
        return visit.done_at(f"You have left {visit.member.workspace.name}.", reverse("home"))
    said = f"{address} is removed, with their keys, invitations and preferences."
    return visit.done(said, "members")


def _members(visit: Visit, **context: str) -> HttpResponse:
    caller, roles = visit.caller, members.roles_in_gift(visit.member.role)
    words = visit.query.get("q", "").strip()
    page = visit.paged(members.list_members(caller).filter(user__email__icontains=words))

    def person(member: Member) -> Person:
        is_self = member == visit.member
        stays = is_self and members.is_last_owner(member)
        can_change = member.role in roles and not stays
        return Person(member, stays, can_change, can_change or (is_self and not stays))

    administers = caller.may(Right.ADMINISTER)
    invitations = administers and visit.paged(members.list_invitations(caller), "invitations")
    return visit.render(
        "members",
        page=page,
        people=[person(each) for each in page],
        invitations=invitations,
        roles=roles,
        **context,
    )
