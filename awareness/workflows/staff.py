"""What an operator's staff can do to a workspace. Its own audit log hears of each."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from awareness.accounts.models import ApiKey, AuditEntry, User, Workspace
from awareness.core.errors import Forbidden
from billing.models import Account


@transaction.atomic
def set_suspended(staff: User, workspace: Workspace, *, suspended: bool) -> bool:
    """False if it was so already."""
    changing = Workspace.objects.filter(id=workspace.id, suspended_at__isnull=suspended)
    if changed := changing.update(suspended_at=timezone.now() if suspended else None):
        _audit(staff, workspace.id, "suspend" if suspended else "restore", workspace.id)
    return bool(changed)


@transaction.atomic
def revoke_key(staff: User, key: ApiKey) -> bool:
    working = ApiKey.objects.of(key.workspace_id).filter(id=key.id, revoked_at=None)
    if changed := working.update(revoked_at=timezone.now()):
        _audit(staff, key.workspace_id, "revoke_key", key.id)
    return bool(changed)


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
