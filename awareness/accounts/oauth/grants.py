"""List, end and sweep what people have approved."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from oauth2_provider.models import Application, clear_expired

from awareness.accounts.callers import Caller, audit
from awareness.accounts.keys import list_keys
from awareness.accounts.models import ApiKey
from awareness.core.errors import NotFound
from awareness.core.ids import parse_id

# Anyone may register a client, so those that nobody has approved are kept within these bounds.
UNAPPROVED_LIFE = timedelta(days=30)
MOST_UNAPPROVED = 10_000


def list_grants(caller: Caller) -> QuerySet[ApiKey]:
    """They are seen by whoever would see a key of the same member."""
    return list_keys(caller).exclude(client_id="").filter(expires_at__gt=timezone.now())


@transaction.atomic
def revoke_grant(caller: Caller, grant_id: object) -> None:
    target = parse_id(grant_id)
    if not list_grants(caller).filter(id=target).update(revoked_at=timezone.now()):
        raise NotFound("That app is no longer connected.")
    audit(caller, "grant.revoke", target)


def lock_working(**which: Any) -> ApiKey | None:
    """Its tokens are issued one request at a time, so each code and refresh token works once."""
    working = _unrevoked().filter(expires_at__gt=timezone.now(), member__user__is_active=True)
    return working.select_for_update(of=["self"], no_key=True).filter(**which).first()


def end(grant: ApiKey, action: str) -> None:
    """For what its client did, which is logged in its member's name."""
    grant.revoked_at = timezone.now()
    grant.save(update_fields=["revoked_at"])
    audit(replace(Caller.of(grant.member), key_id=grant.id), action, grant.id)


def sweep() -> None:
    now = timezone.now()
    _unrevoked().filter(expires_at__lt=now).update(revoked_at=now)
    clear_expired()
    approvals = _all().filter(client_id=OuterRef("client_id"))
    unapproved = Application.objects.filter(~Exists(approvals))
    surplus = unapproved.order_by("-id").values("id")[MOST_UNAPPROVED:]
    unapproved.filter(Q(created__lt=now - UNAPPROVED_LIFE) | Q(id__in=surplus)).delete()


def _all() -> QuerySet[ApiKey]:
    return ApiKey.across_tenants.exclude(client_id="")


def _unrevoked() -> QuerySet[ApiKey]:
    return _all().filter(revoked_at=None)
