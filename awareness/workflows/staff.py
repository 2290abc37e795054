"""Who is staff, and what they can do to a workspace. Its own audit log hears of each."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from awareness.accounts import account_log, keys
from awareness.accounts.models import ApiKey, AuditEntry, User, Workspace
from awareness.core.errors import Forbidden
from billing.models import Account


@transaction.atomic
def set_staff(user: User, *, is_staff: bool) -> bool:
    """By the operator. False if it was so already."""
    changed = User.objects.filter(id=user.id, is_staff=not is_staff).update(is_staff=is_staff)
    if changed:
        account_log.note(user, "grant_staff" if is_staff else "remove_staff")
    return bool(changed)


@transaction.atomic
def set_suspended(staff: User, workspace: Workspace, *, suspended: bool) -> bool:
    """False if it was so already."""
    changing = Workspace.objects.filter(id=workspace.id, suspended_at__isnull=suspended)
    if changed := changing.update(suspended_at=timezone.now() if suspended else None):
        _audit(staff, workspace.id, "suspend" if suspended else "restore", workspace.id)
    return bool(changed)


@transaction.atomic
def revoke_key(staff: User, key: ApiKey, *, cascade: bool = False) -> bool:
    for each in (revoked := keys.revoke(key, cascade=cascade)):
        _audit(staff, key.workspace_id, "revoke_key", each)
    return bool(revoked)


@transaction.atomic
def change_terms(staff: User, workspace: Workspace, terms: dict[str, object]) -> None:
    """`terms` holds a granted plan or limits, and leaves what Stripe has said alone."""
    Account.objects.update_or_create(workspace=workspace, defaults=terms)
    _audit(staff, workspace.id, "change_plan", workspace.id)


def _audit(staff: User, workspace_id: UUID, action: str, target_id: UUID) -> None:
    if not staff.is_staff:
        raise Forbidden("Only staff can do that.")
    AuditEntry(
        workspace_id=workspace_id, action=f"staff.{action}", user_id=staff.id, target_id=target_id
    ).save()
