"""The device flow (after RFC 8628): a client shows a code, and a person approves it."""

import hmac
import secrets
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from uuid import UUID

from django.core.exceptions import ObjectDoesNotExist
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller, audit
from awareness.accounts.keys import mint_key, secret_for
from awareness.accounts.labels import unverified_label
from awareness.accounts.members import memberships
from awareness.accounts.models import DeviceGrant, User
from awareness.core import rate_limits
from awareness.core.errors import Invalid, NotFound
from awareness.core.ids import digest, new_secret

LIFE = timedelta(minutes=10)
POLL_SECONDS = 5
# One client polls from two processes, and both need the key.
REDELIVERY = timedelta(seconds=60)

# Eight of 20 consonants are 34.5 bits, so five guesses in a code's life have odds near 2^-32.
_CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
_CODE_LENGTH = 8
_GUESSES_PER_USER = 5
_GUESSES_PER_ADDRESS = 20
_CODES_PER_ADDRESS = 30


class Status(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    # Also for denied and unknown codes: it is the only answer on which every client stops.
    EXPIRED = "expired"


@dataclass(frozen=True)
class Poll:
    status: Status
    api_key: str | None = field(default=None, repr=False)
    user_id: UUID | None = None
    memory_id: UUID | None = None


def start(
    address: str,
    *,
    client_name: str,
    project_id: str = "",
    project_name: str = "",
    wanted_memory_id: UUID | None = None,
    personal: bool = False,
) -> tuple[str, DeviceGrant]:
    """Return the device code, which only the client keeps, and the grant."""
    _spend(f"device-codes:{address}", _CODES_PER_ADDRESS, "sign-in codes")
    device_code = new_secret()
    return device_code, DeviceGrant.objects.create(
        device_digest=digest(device_code),
        user_code="".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH)),
        client_name=unverified_label(client_name),
        project_id=project_id,
        project_name=unverified_label(project_name),
        wanted_memory_id=wanted_memory_id,
        personal=personal,
        expires_at=timezone.now() + LIFE,
    )


def display_code(grant: DeviceGrant) -> str:
    return f"{grant.user_code[:4]}-{grant.user_code[4:]}"


def find_pending(user_code: str, *, user_id: UUID, address: str) -> DeviceGrant:
    """Look up a code that a person typed. Only wrong ones count against the limits."""
    limits = {
        f"device-guesses:{user_id}": _GUESSES_PER_USER,
        f"device-guesses:{address}": _GUESSES_PER_ADDRESS,
    }
    for bucket, limit in limits.items():
        _spend(bucket, limit, "wrong codes")
    grant = _pending().filter(user_code=_as_stored(user_code)).first()
    if grant is None:
        raise _unknown_code()
    for bucket in limits:
        rate_limits.refund(bucket)
    return grant


def find_approved(user_code: str, user: User) -> DeviceGrant | None:
    """One that this person has approved, as when they reload the page. That is no guess."""
    own = list(memberships(user).values_list("id", flat=True))
    return DeviceGrant.objects.filter(user_code=_as_stored(user_code), approved_by__in=own).first()


@transaction.atomic
def approve(caller: Caller, grant: DeviceGrant, memory_id: UUID, *, only_this_memory: bool) -> None:
    if grant.wanted_memory_id not in (None, memory_id):
        raise Invalid("memory: the device asked for another one, and would not use this.")
    approval = {
        "workspace_id": caller.workspace_id,
        "approved_by_id": caller.member_id,
        "memory_id": memory_id,
        "only_this_memory": only_this_memory,
    }
    if not _pending().filter(pk=grant.pk).update(**approval):
        raise _unknown_code()
    audit(caller, "device.approve", memory_id)


def deny(grant: DeviceGrant) -> None:
    if not _pending().filter(pk=grant.pk).delete()[0]:
        raise _unknown_code()


@transaction.atomic
def poll(device_code: str) -> Poll:
    # Locked, so that simultaneous polls mint one key.
    grants = DeviceGrant.objects.select_for_update().filter(expires_at__gt=timezone.now())
    grant = grants.filter(device_digest=digest(device_code)).first()
    if grant is None or _is_withdrawn(grant):
        return Poll(Status.EXPIRED)
    if grant.approved_by is None:
        return Poll(Status.PENDING)
    if grant.key is None:
        grant.key_salt = new_secret()
        grant.key = mint_key(
            Caller.of(grant.approved_by),
            name=grant.client_name,
            only_memory_id=grant.memory_id if grant.only_this_memory else None,
            default_memory_id=grant.memory_id,
            personal=grant.personal,
            entropy=_key_entropy(device_code, grant),
        ).key
        grant.expires_at = timezone.now() + REDELIVERY
        grant.save()
    secret = secret_for(grant.key.access, _key_entropy(device_code, grant), personal=grant.personal)
    return Poll(Status.APPROVED, secret, grant.approved_by.user_id, grant.memory_id)


def _is_withdrawn(grant: DeviceGrant) -> bool:
    """Whether its key was revoked, or its member or its memory has gone since it was approved."""
    try:
        _, _, key = grant.approved_by, grant.memory, grant.key
    except ObjectDoesNotExist:
        return True
    return bool(key and key.revoked_at)


def _key_entropy(device_code: str, grant: DeviceGrant) -> str:
    return hmac.new(device_code.encode(), grant.key_salt.encode(), "sha256").hexdigest()


def _as_stored(user_code: str) -> str:
    return "".join(filter(str.isalnum, user_code.upper()))


def _pending() -> QuerySet[DeviceGrant]:
    return DeviceGrant.objects.filter(approved_by=None, expires_at__gt=timezone.now())


def _unknown_code() -> NotFound:
    return NotFound("That code is unknown, used or expired. Start again on your device.")


def _spend(bucket: str, limit: int, what: str) -> None:
    # RedisDown is left to rise: without a limiter, codes could be guessed.
    rate_limits.spend(bucket, limit=limit, seconds=int(LIFE.total_seconds()), what=what)
