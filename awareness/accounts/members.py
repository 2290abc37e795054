"""Who belongs to a workspace, and in which role."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller, Right, audit, workspace_gone
from awareness.accounts.models import Invitation, Member, Role, User, Workspace
from awareness.core import tracing
from awareness.core.errors import Conflict, Forbidden, Invalid, NotFound
from awareness.core.ids import digest, new_secret, parse_id
from awareness.core.limits import LABEL_CHARS
from awareness.core.redaction import Redactor

INVITATION_LIFE = timedelta(days=7)


@transaction.atomic
def found_workspace(owner: User, name: str) -> Caller:
    workspace = Workspace.objects.create(name=checked_name(name))
    caller = Caller.of(
        Member.objects.of(workspace.id).create(workspace=workspace, user=owner, role=Role.OWNER)
    )
    audit(caller, "workspace.create", workspace.id)
    return caller


def lock_workspace(caller: Caller) -> Workspace:
    """Changes to its name, its members and its memories' names take turns. Writes go on."""
    locked = Workspace.objects.select_for_update(no_key=True).filter(id=caller.workspace_id)
    if workspace := locked.first():
        return workspace
    raise workspace_gone()


@transaction.atomic
def rename_workspace(caller: Caller, name: str) -> None:
    caller.require(Right.ADMINISTER)
    Workspace.objects.filter(id=caller.workspace_id).update(name=checked_name(name))
    audit(caller, "workspace.rename", caller.workspace_id)


def checked_name(name: str) -> str:
    if not 0 < len(name.strip()) <= LABEL_CHARS:
        raise Invalid(
            f"name: give one of 1 to {LABEL_CHARS} characters.",
            plainly=f"Give it a name of 1 to {LABEL_CHARS} characters.",
        )
    return tracing.followed(Redactor()).text(name.strip())[:LABEL_CHARS]


def memberships(user: User) -> QuerySet[Member]:
    return Member.across_tenants.filter(user=user).select_related("workspace").order_by("id")


def list_members(caller: Caller) -> QuerySet[Member]:
    return Member.objects.of(caller.workspace_id).select_related("user").order_by("id")


def roles_in_gift(role: str) -> list[str]:
    """Those that someone in this role can give, and whose holders they can change or remove."""
    if role == Role.ADMIN:
        return [each for each in Role.values if each != Role.OWNER]
    return Role.values if role == Role.OWNER else []


def is_last_owner(member: Member) -> bool:
    others = Member.objects.of(member.workspace_id).exclude(id=member.id)
    return member.role == Role.OWNER and not others.filter(role=Role.OWNER).exists()


@transaction.atomic
def invite(caller: Caller, role: str, email: str = "") -> str:
    """Return a link that admits whoever opens it first."""
    _require_authority_over(caller, role)
    if email and list_members(caller).filter(user__email__iexact=email).exists():
        raise Conflict(f"email: {email} is a member already.")
    secret = new_secret()
    invitation = Invitation.objects.of(caller.workspace_id).create(
        workspace_id=caller.workspace_id,
        digest=digest(secret),
        role=role,
        email=email,
        invited_by_id=caller.member_id,
        expires_at=timezone.now() + INVITATION_LIFE,
    )
    audit(caller, "invitation.create", invitation.id)
    return f"{settings.PUBLIC_URL}/invitations/{secret}"


def list_invitations(caller: Caller) -> QuerySet[Invitation]:
    caller.require(Right.ADMINISTER)
    invitations = Invitation.objects.of(caller.workspace_id).filter(expires_at__gt=timezone.now())
    return invitations.select_related("invited_by__user").order_by("id")


@transaction.atomic
def withdraw_invitation(caller: Caller, invitation_id: object) -> None:
    invitation = list_invitations(caller).filter(id=parse_id(invitation_id)).first()
    if invitation is None:
        raise NotFound("That invitation is no longer open: it was used, withdrawn or has expired.")
    _require_authority_over(caller, invitation.role)
    audit(caller, "invitation.withdraw", invitation.id)
    invitation.delete()


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.across_tenants.filter(expires_at__gt=timezone.now())


def find_invitation(secret: str) -> Invitation:
    return _one_invitation(open_invitations().filter(digest=digest(secret)))


@transaction.atomic
def accept_invitation(user: User, invitation_id: UUID | str) -> tuple[Member, bool]:
    """True if they are new. Go through workflows.usage.join, which minds the plan's seats."""
    invitation = _one_invitation(open_invitations().filter(id=invitation_id).select_for_update())
    member, joined = Member.objects.of(invitation.workspace_id).get_or_create(
        workspace_id=invitation.workspace_id, user=user, defaults={"role": invitation.role}
    )
    # An admin who tries their own link does not use it up.
    if joined:
        invitation.delete()
        audit(Caller.of(member), "member.join", member.id)
    Caller.of(member).require(Right.READ)
    return member, joined


@transaction.atomic
def change_role(caller: Caller, member_id: object, role: str) -> int:
    """Returns how many of their invitations it withdrew, for roles that they cannot now give."""
    _require_authority_over(caller, role)
    member = member_to_change(caller, member_id)
    if member.role == role:
        return 0
    _keep_an_owner(member)
    member.role = role
    member.save(update_fields=["role"])
    audit(caller, f"member.make_{role}", member.id, member.user_id)
    theirs = Invitation.objects.of(caller.workspace_id).filter(invited_by=member)
    return theirs.exclude(role__in=roles_in_gift(role)).delete()[0]


@transaction.atomic
def remove_member(caller: Caller, member_id: object) -> None:
    """Their keys and open invitations go with them. Anyone may remove themselves.

    Go through workflows.preferences.remove_member, which erases their personal memory.
    """
    member = member_to_change(caller, member_id, leaving=True)
    _keep_an_owner(member)
    audit(caller, "member.remove", member.id, member.user_id)
    member.delete()


def _one_invitation(matching: QuerySet[Invitation]) -> Invitation:
    if invitation := matching.first():
        return invitation
    raise NotFound("This invitation was used, was withdrawn or has expired. Ask for a new one.")


def _require_authority_over(caller: Caller, role: str) -> None:
    caller.require(Right.ADMINISTER)
    if role == Role.OWNER and role not in roles_in_gift(caller.role):
        raise Forbidden("Only an owner can add, change or remove an owner.")


def member_to_change(caller: Caller, member_id: object, *, leaving: bool = False) -> Member:
    # Locked, or two owners could each demote the other.
    lock_workspace(caller)
    member = list_members(caller).filter(id=parse_id(member_id)).first()
    if member is None:
        raise NotFound("No such member.", plainly="That person is no longer in this workspace.")
    if not (leaving and member.id == caller.member_id):
        _require_authority_over(caller, member.role)
    return member


def _keep_an_owner(leaving: Member) -> None:
    if is_last_owner(leaving):
        raise Conflict("A workspace needs an owner. Make someone else one first.")
