"""The log of what the operator and staff do to people's access, across all workspaces."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Case, OuterRef, QuerySet, Subquery, TextField, Value, When
from django.db.models.functions import Coalesce

from awareness.accounts.audit_log import ACTIONS, DELETED_ACCOUNT, OPERATOR, THE_OPERATOR
from awareness.accounts.members import memberships
from awareness.accounts.models import AccountEntry, AuditEntry, User


@transaction.atomic
def note(
    user: User, action: str, *, staff: User | None = None, only_in: UUID | None = None
) -> None:
    """Each of their workspaces hears of it too, or the one that it is about."""
    action, by = (f"staff.{action}", staff.id) if staff else (f"operator.{action}", OPERATOR)
    entry = {"action": action, "user_id": by, "target_user_id": user.id}
    AccountEntry.objects.create(**entry)
    for member in memberships(user):
        if only_in in (None, member.workspace_id):
            AuditEntry(workspace_id=member.workspace_id, target_id=member.id, **entry).save()


def entries() -> QuerySet[Any]:
    """The latest first, each with `whose` and `by`: the addresses of its target and its author."""
    operator = Case(When(user_id=OPERATOR, then=Value(THE_OPERATOR)))
    return AccountEntry.objects.order_by("-id").annotate(
        whose=_address("target_user_id"),
        by=Coalesce(operator, _address("user_id"), output_field=TextField()),
    )


def what(entry: AccountEntry) -> str:
    return ACTIONS[entry.action][0]


def _address(column: str) -> Coalesce:
    address = User.objects.filter(id=OuterRef(column)).values("email")
    return Coalesce(Subquery(address), Value(DELETED_ACCOUNT), output_field=TextField())
