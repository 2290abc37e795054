"""Mint, list and revoke keys. The caller of mint_key has checked that the memories are its own."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.models import Access, ApiKey, Role
from awareness.core import personal_keys
from awareness.core.errors import Forbidden, Invalid, NotFound
from awareness.core.ids import digest, new_secret, parse_id
from awareness.core.limits import LABEL_CHARS
from awareness.core.redaction import Redactor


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
    )
    audit(caller, "key.create", key.id)
    return NewKey(key, secret)


def list_keys(caller: Caller) -> QuerySet[ApiKey]:
    """One's own keys; an admin's list has everyone's but the owners'."""
    caller.require(Right.MANAGE_KEYS)
    keys = ApiKey.objects.of(caller.workspace_id).filter(revoked_at=None).order_by("-id")
    if not caller.may(Right.ADMINISTER):
        keys = keys.filter(member_id=caller.member_id)
    elif caller.role != Role.OWNER:
        keys = keys.exclude(member__role=Role.OWNER)
    return keys.filter(memory_id=caller.only_memory_id) if caller.only_memory_id else keys


@transaction.atomic
def revoke_key(caller: Caller, key_id: object) -> None:
    target = parse_id(key_id)
    if not list_keys(caller).filter(id=target).update(revoked_at=timezone.now()):
        raise NotFound(
            "No such key. List the keys to see their ids.",
            plainly="That key is no longer in the list: it was revoked, or went with its memory.",
        )
    audit(caller, "key.revoke", target)
