"""Give out keys for memories: directly, and by approving a device."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction

from awareness.accounts import devices
from awareness.accounts.callers import Caller, Right
from awareness.accounts.keys import NewKey, mint_key
from awareness.accounts.models import Access, DeviceGrant
from awareness.core.errors import Invalid
from memories.catalog import access_memory, create_memory
from memories.models import Memory


@dataclass(frozen=True)
class Credentials:
    """All that a client's settings need. A reader gets no token, since a token can write."""

    memory: Memory
    key: NewKey
    token: NewKey | None

    def secrets(self) -> dict[str, Any]:
        token = self.token.secret if self.token else None
        return {"key": self.key.secret, "memory_id": str(self.memory.id), "token": token}


def create_key(
    caller: Caller,
    *,
    name: str,
    access: str = Access.FULL,
    memory_id: object = None,
    expires_at: datetime | None = None,
    user_id: str = "",
    personal: bool = False,
) -> NewKey:
    caller.require(Right.MANAGE_KEYS)
    memory = access_memory(caller, memory_id) if memory_id else None
    if memory and memory.is_personal:
        raise Invalid("memory_id: a key cannot be limited to a personal memory. Name a project's.")
    return mint_key(
        caller,
        name=name,
        access=access,
        only_memory_id=memory.id if memory else None,
        expires_at=expires_at,
        only_user_id=user_id,
        personal=personal,
    )


@transaction.atomic
def issue_credentials(
    caller: Caller,
    memory: Memory,
    *,
    name: str,
    only_this_memory: bool,
    with_token: bool = True,
    personal: bool = False,
) -> Credentials:
    key = mint_key(
        caller,
        name=name,
        only_memory_id=memory.id if only_this_memory else None,
        default_memory_id=memory.id,
        personal=personal,
    )
    token = None
    if with_token and caller.may(Right.WRITE):
        token = mint_key(caller, name=name, access=Access.TOKEN, only_memory_id=memory.id)
    return Credentials(memory, key, token)


@transaction.atomic
def approve_device(
    caller: Caller,
    grant: DeviceGrant,
    memory_id: object,
    *,
    only_this_memory: bool,
    show_key: bool,
) -> tuple[Memory, Credentials | None]:
    """With no memory id, make the memory that the device asked for.

    `show_key` is for a client that never polls: the person carries the key to it.
    """
    if memory_id:
        memory = access_memory(caller, memory_id)
    else:
        name = grant.project_name or "New memory"
        memory = create_memory(caller, name=name, external_id=grant.project_id)
    devices.approve(caller, grant, memory.id, only_this_memory=only_this_memory)
    if not show_key:
        return memory, None
    return memory, issue_credentials(
        caller, memory, name=grant.client_name, only_this_memory=only_this_memory
    )
