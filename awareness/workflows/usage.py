"""A workspace against its limits: every meter, warnings to its owners, and its seats."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.core.mail import send_mass_mail
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from awareness.accounts import members
from awareness.accounts.callers import Caller
from awareness.accounts.mail import UNSENT, log_unsent
from awareness.accounts.models import Member, Role, User
from billing import quotas
from billing.models import MonthTotal, SentWarning
from billing.plans import standing_of
from billing.quotas import Meter
from memories.catalog import projects_in
from squads.board.queries import held_in

_LATELY = timedelta(hours=1)


def meters(workspace_id: UUID) -> list[Meter]:
    standing = standing_of(workspace_id)
    counted = {
        "memories": projects_in(workspace_id).count(),
        "seats": _seats(workspace_id).count(),
        "held_tasks": held_in(workspace_id).count(),
    }
    return [Meter(standing, name, used) for name, used in (standing.used | counted).items()]


def nearly_full(workspace_id: UUID) -> list[Meter]:
    """Not the held tasks, which come and go by the minute, nor a limit of one that is met."""
    if not settings.BILLING:
        return []
    return [
        each
        for each in meters(workspace_id)
        if each.is_high and each.name != "held_tasks" and (each.used, each.limit) != (1, 1)
    ]


def warn_owners() -> None:
    if not (settings.BILLING and settings.SENDS_MAIL):
        return
    busy = MonthTotal.across_tenants.filter(changed_at__gt=timezone.now() - _LATELY)
    for workspace_id in busy.values_list("workspace", flat=True).distinct():
        for meter in nearly_full(workspace_id):
            try:
                _warn_once(workspace_id, meter)
            except UNSENT as error:
                log_unsent(error)


@transaction.atomic
def invite(caller: Caller, role: str, email: str = "") -> str:
    """An invitation holds no seat, but one that could not be taken up helps nobody."""
    link = members.invite(caller, role, email)
    quotas.require_room(caller.workspace_id, "seats", _seats(caller.workspace_id))
    return link


@transaction.atomic
def join(user: User, invitation_id: UUID) -> Member:
    member, joined = members.accept_invitation(user, invitation_id)
    if joined:
        others = _seats(member.workspace_id).exclude(id=member.id)
        quotas.require_room(member.workspace_id, "seats", others)
    return member


@transaction.atomic
def _warn_once(workspace_id: UUID, meter: Meter) -> None:
    _, first = SentWarning.objects.of(workspace_id).get_or_create(
        workspace_id=workspace_id,
        month=meter.standing.month,
        name=meter.name,
        limit=meter.limit or 0,
    )
    if first:
        owners = _seats(workspace_id).filter(role=Role.OWNER).select_related("user", "workspace")
        subject = f"{settings.ACCOUNT_EMAIL_SUBJECT_PREFIX}A workspace is near a limit of its plan"
        send_mass_mail(
            [(subject, f"{x.workspace.name}\n\n{meter}\n", None, [x.user.email]) for x in owners]
        )


def _seats(workspace_id: UUID) -> QuerySet[Member]:
    return Member.objects.of(workspace_id)
