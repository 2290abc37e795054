"""Mint, list and revoke keys. The caller of mint_key has checked that the memories are its own."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.models import Access, ApiKey, Member, Role
from awareness.core import personal_keys
from awareness.core.errors import Forbidden, Invalid, NotFound, Unauthenticated
from awareness.core.ids import digest, new_secret, parse_id
from awareness.core.limits import LABEL_CHARS
from awareness.core.redaction import Redactor

# Through revoked and expired keys too, since what those minted may still work.
_DESCENDANTS = """
WITH RECURSIVE minted AS (
    SELECT id FROM accounts_apikey WHERE workspace_id = %s AND minted_by_id = %s
    UNION
    SELECT k.id FROM minted JOIN accounts_apikey k ON k.minted_by_id = minted.id
    WHERE k.workspace_id = %s
)
SELECT id FROM minted
"""


@dataclass(frozen=True)
class NewKey:
    """The only moment at which the secret is known."""

    key: ApiKey
    secret: str = field(repr=False)


def secret_for(access: str, entropy: str, *, personal: bool = False) -> str:
    usual = "awt_" if access == Access.TOKEN else "aw_"
    return (personal_keys.PREFIX if personal else usual) + entropy


def stored_digest(secret: str) -> str:
    return digest(personal_keys.without_personal_access(secret))


@transaction.atomic
def mint_key(
    caller: Caller,
    *,
    name: str,
    access: str = Access.FULL,
    only_memory_id: UUID | None = None,
    default_memory_id: UUID | None = None,
    expires_at: datetime | None = None,
    only_user_id: str = "",
    personal: bool = False,
    entropy: str | None = None,
) -> NewKey:
    """A new key inherits every limit of the key that mints it, but never personal access."""
    caller.require(Right.MANAGE_KEYS)
    if personal and (only_user_id or access == Access.TOKEN):
        raise Invalid("personal: not for a URL token, or for a key that is bound to a user_id.")
    if personal and caller.key_id and not caller.personal:
        raise Forbidden("personal: only a key that opens your personal memory can mint another.")
    only_memory_id = only_memory_id or caller.only_memory_id
    expires_at = expires_at or caller.expires_at
    if caller.only_memory_id not in (None, only_memory_id):
        raise Forbidden("memory_id: a key limited to one memory mints keys for that one only.")
    if caller.expires_at and expires_at and expires_at > caller.expires_at:
        raise Forbidden("expires_at: a new key cannot outlive the key that mints it.")
    if expires_at and expires_at <= timezone.now():
        raise Invalid("expires_at: must be in the future.")
    if access == Access.TOKEN and only_memory_id is None:
        raise Invalid(
            "memory_id: a URL token needs the one memory that it is for.",
            plainly="A URL token needs the one memory that it is for. Choose it here.",
        )
    # A later promotion must not widen a key that was handed out as a viewer's.
    if access == Access.TOKEN:
        caller.require(Right.WRITE)
    elif not caller.may(Right.WRITE):
        access = Access.READ
    _hold_off_revocation(caller)

    secret = secret_for(access, entropy or new_secret(), personal=personal)
    key = ApiKey.objects.of(caller.workspace_id).create(
        workspace_id=caller.workspace_id,
        member_id=caller.member_id,
        name=Redactor().text(name)[:LABEL_CHARS],
        digest=stored_digest(secret),
        hint=f"{secret[:8]}…",
        access=access,
        memory_id=only_memory_id,
        default_memory_id=default_memory_id or caller.default_memory_id,
        expires_at=expires_at,
        only_user_id=only_user_id,
        personal=personal,
        minted_by_id=caller.key_id,
    )
    audit(caller, "key.create", key.id)
    return NewKey(key, secret)


def _hold_off_revocation(caller: Caller) -> None:
    """Either a revocation finds the new key, or this request finds that it came too late."""
    if caller.key_id:
        _lock_keys_of(caller.workspace_id, caller.member_id)
        if not _unrevoked(caller.workspace_id).filter(id=caller.key_id).exists():
            raise Unauthenticated("This key has just been revoked.")


def list_keys(caller: Caller) -> QuerySet[ApiKey]:
    return _within_reach(caller).filter(revoked_at=None).order_by("-id")


def find_key(caller: Caller, key_id: object) -> ApiKey:
    """Even one that has been revoked."""
    if key := _within_reach(caller).filter(id=parse_id(key_id)).first():
        return key
    raise _no_such_key()


def minted_by(key: ApiKey) -> QuerySet[ApiKey]:
    """The unrevoked keys that it minted, or that those did, to any depth. The oldest is first."""
    descendants = RawSQL(_DESCENDANTS, [key.workspace_id, key.id, key.workspace_id])
    return _unrevoked(key.workspace_id).filter(id__in=descendants).order_by("id")


@transaction.atomic
def revoke_key(caller: Caller, key_id: object, *, cascade: bool = False) -> list[UUID]:
    """Returns the other keys that were revoked. A cascade may start from a revoked key."""
    key = find_key(caller, key_id)
    if not (revoked := revoke(key, cascade=cascade)):
        raise _no_such_key()
    for each in revoked:
        audit(caller, "key.revoke" if each == key.id else "key.revoke_minted", each)
    return [each for each in revoked if each != key.id]


def revoke(key: ApiKey, *, cascade: bool) -> list[UUID]:
    """Call it in a transaction, and audit each of the keys that it returns."""
    _lock_keys_of(key.workspace_id, key.member_id)
    unrevoked = _unrevoked(key.workspace_id)
    ids = list(unrevoked.filter(id=key.id).values_list("id", flat=True))
    if cascade:
        ids += minted_by(key).values_list("id", flat=True)
    unrevoked.filter(id__in=ids).update(revoked_at=timezone.now())
    return ids


def _lock_keys_of(workspace_id: UUID, member_id: UUID) -> None:
    """A key and all that it minted are one member's, so one lock covers any depth."""
    Member.objects.of(workspace_id).select_for_update(no_key=True).filter(id=member_id).first()


def _within_reach(caller: Caller) -> QuerySet[ApiKey]:
    """One's own keys; an admin reaches everyone's but the owners'."""
    caller.require(Right.MANAGE_KEYS)
    keys = ApiKey.objects.of(caller.workspace_id)
    if not caller.may(Right.ADMINISTER):
        keys = keys.filter(member_id=caller.member_id)
    elif caller.role != Role.OWNER:
        keys = keys.exclude(member__role=Role.OWNER)
    return keys.filter(memory_id=caller.only_memory_id) if caller.only_memory_id else keys


def _unrevoked(workspace_id: UUID) -> QuerySet[ApiKey]:
    return ApiKey.objects.of(workspace_id).filter(revoked_at=None)


def _no_such_key() -> NotFound:
    return NotFound(
        "No such key. List the keys to see their ids.",
        plainly="That key is no longer in the list: it was revoked, or went with its memory.",
    )
