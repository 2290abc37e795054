"""Who belongs to a workspace, and in which role."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.models import ApiKey, AuditEntry, Invitation, Member, Role, User, Workspace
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


@transaction.atomic
def rename_workspace(caller: Caller, name: str) -> None:
    caller.require(Right.ADMINISTER)
    Workspace.objects.filter(id=caller.workspace_id).update(name=checked_name(name))
    audit(caller, "workspace.rename", caller.workspace_id)


def checked_name(name: str) -> str:
    if not 0 < len(name.strip()) <= LABEL_CHARS:
        raise Invalid(f"name: give one of 1 to {LABEL_CHARS} characters.")
    return Redactor().text(name.strip())[:LABEL_CHARS]


def actor_names(workspace_id: UUID, actor_ids: Collection[UUID]) -> dict[UUID, str]:
    """A key's name, or a member's address."""
    keys = ApiKey.objects.of(workspace_id).filter(id__in=actor_ids).values_list("id", "name")
    people = Member.objects.of(workspace_id).filter(id__in=actor_ids)
    names = dict.fromkeys(actor_ids, "Someone who has left")
    return names | dict(keys) | dict(people.values_list("id", "user__email"))


def audit_log(caller: Caller) -> QuerySet[AuditEntry]:
    """The latest first, each with the `email` and the `key_name` of whoever acted."""
    caller.require(Right.ADMINISTER)
    keys = ApiKey.objects.of(caller.workspace_id).filter(id=OuterRef("key_id"))
    return (
        AuditEntry.objects.of(caller.workspace_id)
        .order_by("-id")
        .annotate(
            email=Subquery(User.objects.filter(id=OuterRef("user_id")).values("email")),
            key_name=Subquery(keys.values("name")),
        )
    )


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


def list_invitations(caller: Caller) -> QuerySet[Invitation]:
    caller.require(Right.ADMINISTER)
    invitations = Invitation.objects.of(caller.workspace_id).filter(expires_at__gt=timezone.now())
    return invitations.select_related("invited_by__user").order_by("id")


@transaction.atomic
def withdraw_invitation(caller: Caller, invitation_id: object) -> None:
    invitation = _one_invitation(list_invitations(caller).filter(id=parse_id(invitation_id)))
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
    """Their keys and open invitations go with them. Anyone may remove themselves.

    Go through workflows.preferences.remove_member, which erases their personal memory.
    """
    member = _member_to_change(caller, member_id, leaving=True)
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


def _member_to_change(caller: Caller, member_id: object, *, leaving: bool = False) -> Member:
    # Locked, or two owners could each demote the other.
    Workspace.objects.select_for_update(no_key=True).get(id=caller.workspace_id)
    member = Member.objects.of(caller.workspace_id).filter(id=parse_id(member_id)).first()
    if member is None:
        raise NotFound("No such member.")
    if not (leaving and member.id == caller.member_id):
        _require_authority_over(caller, member.role)
    return member


def _keep_an_owner(leaving: Member) -> None:
    others = Member.objects.of(leaving.workspace_id).exclude(id=leaving.id)
    if not others.filter(role=Role.OWNER).exists():
        raise Conflict("A workspace needs an owner. Make someone else one first.")
