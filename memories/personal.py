"""A member's personal memory. No list has it, and only their own personal keys open it."""

from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from awareness.accounts.callers import Caller
from awareness.accounts.models import Member
from awareness.core.errors import Forbidden
from billing import metering
from memories.events.deletion import discard_all
from memories.handle import no_such_memory
from memories.models import Memory

# In place of a memory's id, it means the caller's personal memory.
ALIAS = "personal"


def require_access(caller: Caller) -> None:
    if not caller.personal:
        raise Forbidden(
            "This key does not open your personal memory, so nothing was read or saved. Run "
            "`awareness install` in the project, with AWARENESS_API_KEY unset, to get one that "
            "does. An agent that works on a task never has one."
        )


def handle_of(caller: Caller) -> Memory | None:
    """For reading. It takes no statement, since the id came with the key."""
    if caller.personal_memory_id is None:
        return None
    place = {"workspace_id": caller.workspace_id, "member_id": caller.member_id}
    return Memory(id=caller.personal_memory_id, **place)


def open_own(caller: Caller) -> Memory:
    """It is made at its first use."""
    require_access(caller)
    return of_member(caller.workspace_id, caller.member_id) or _create(caller)


def of_member(workspace_id: UUID, member_id: UUID) -> Memory | None:
    """It authorises nothing."""
    return all_in(workspace_id).filter(member_id=member_id).first()


def all_in(workspace_id: UUID) -> QuerySet[Memory]:
    return Memory.objects.of(workspace_id).filter(member__isnull=False)


@transaction.atomic
def erase(workspace_id: UUID, member_id: UUID) -> None:
    """It leaves no tombstones, so an export of it can be imported again."""
    if memory := of_member(workspace_id, member_id):
        memory.lock()
        metering.count_as_emptied(workspace_id, memory.id)
        discard_all(memory)


@transaction.atomic
def _create(caller: Caller) -> Memory:
    # Locked, so that neither a second first use nor the member's removal comes in between.
    member = Member.objects.of(caller.workspace_id).filter(id=caller.member_id)
    if not member.select_for_update(no_key=True).first():
        raise no_such_memory()
    memory, _ = all_in(caller.workspace_id).get_or_create(
        workspace_id=caller.workspace_id, member_id=caller.member_id, defaults={"name": "Personal"}
    )
    return memory
