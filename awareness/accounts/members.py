"""Who belongs to a workspace, and in which role."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.models import Invitation, Member, Role, User, Workspace
from awareness.core.errors import Conflict, Forbidden, NotFound
from awareness.core.ids import digest, new_secret, parse_id

INVITATION_LIFE = timedelta(days=7)


@transaction.atomic
def found_workspace(owner: User, name: str) -> Caller:
    workspace = Workspace.objects.create(name=name)
    caller = Caller.of(
        Member.objects.of(workspace.id).create(workspace=workspace, user=owner, role=Role.OWNER)
    )
    audit(caller, "workspace.create", workspace.id)
    return caller


def memberships(user: User) -> QuerySet[Member]:
    return Member.across_tenants.filter(user=user).select_related("workspace").order_by("id")


def list_members(caller: Caller) -> QuerySet[Member]:
    return Member.objects.of(caller.workspace_id).select_related("user").order_by("id")


@transaction.atomic
def invite(caller: Caller, role: str) -> str:
    """Return a link that admits whoever opens it first."""
    _require_authority_over(caller, role)
    secret = new_secret()
    invitation = Invitation.objects.of(caller.workspace_id).create(
        workspace_id=caller.workspace_id,
        digest=digest(secret),
        role=role,
        invited_by_id=caller.member_id,
        expires_at=timezone.now() + INVITATION_LIFE,
    )
    audit(caller, "invitation.create", invitation.id)
    return f"{settings.PUBLIC_URL}/invitations/{secret}"


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.across_tenants.filter(expires_at__gt=timezone.now())


def find_invitation(secret: str) -> Invitation:
    return _one_invitation(open_invitations().filter(digest=digest(secret)))


@transaction.atomic
def accept_invitation(user: User, invitation_id: UUID | str) -> Member:
    invitation = _one_invitation(open_invitations().filter(id=invitation_id).select_for_update())
    member, joined = Member.objects.of(invitation.workspace_id).get_or_create(
        workspace_id=invitation.workspace_id, user=user, defaults={"role": invitation.role}
    )
    # An admin who tries their own link does not use it up.
    if joined:
        invitation.delete()
        audit(Caller.of(member), "member.join", member.id)
    return member


@transaction.atomic
def change_role(caller: Caller, member_id: object, role: str) -> None:
    _require_authority_over(caller, role)
    member = _member_to_change(caller, member_id)
    if member.role != role:
        _keep_an_owner(member)
        member.role = role
        member.save(update_fields=["role"])
        # They may have promised a role that is no longer theirs to give.
        Invitation.objects.of(caller.workspace_id).filter(invited_by=member).delete()
        audit(caller, f"member.make_{role}", member.id)


@transaction.atomic
def remove_member(caller: Caller, member_id: object) -> None:
    """Their keys and open invitations go with them."""
    member = _member_to_change(caller, member_id)
    _keep_an_owner(member)
    audit(caller, "member.remove", member.id)
    member.delete()


def _one_invitation(matching: QuerySet[Invitation]) -> Invitation:
    if invitation := matching.first():
        return invitation
    raise NotFound("This invitation was used or has expired. Ask for a new one.")


def _require_authority_over(caller: Caller, role: str) -> None:
    caller.require(Right.ADMINISTER)
    if role == Role.OWNER and caller.role != Role.OWNER:
        raise Forbidden("Only an owner can add, change or remove an owner.")


def _member_to_change(caller: Caller, member_id: object) -> Member:
    # Locked, or two owners could each demote the other.
    Workspace.objects.select_for_update(no_key=True).get(id=caller.workspace_id)
    member = Member.objects.of(caller.workspace_id).filter(id=parse_id(member_id)).first()
    if member is None:
        raise NotFound("No such member.")
    _require_authority_over(caller, member.role)
    return member


def _keep_an_owner(leaving: Member) -> None:
    others = Member.objects.of(leaving.workspace_id).exclude(id=leaving.id)
    if not others.filter(role=Role.OWNER).exists():
        raise Conflict("A workspace needs an owner. Make someone else one first.")
