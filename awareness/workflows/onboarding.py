"""Opening and closing workspaces."""

import secrets
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.accounts.keys import list_keys
from awareness.accounts.members import (
    checked_name,
    found_workspace,
    list_members,
    lock_workspace,
    memberships,
)
from awareness.accounts.models import Member, Role, User, Workspace
from awareness.core.errors import Conflict, Forbidden, Invalid, NotFound
from awareness.core.redaction import Redactor
from awareness.workflows import local
from billing import payments
from memories import personal
from memories.catalog import create_memory, delete_memory, list_memories
from memories.models import Memory

FIRST_OWNER = "owner@localhost"


@transaction.atomic
def open_workspace(owner: User, name: str) -> tuple[Caller, Memory]:
    """A workspace starts with a memory, because some clients never make one."""
    caller = found_workspace(owner, name)
    return caller, create_memory(caller, name="Default")


@transaction.atomic
def open_unless_named(user: User, name: str) -> tuple[Member, Memory | None]:
    """Their menu tells workspaces apart by name alone. So if they are in one of this name already,
    nothing is made, and their place in that one is returned with no memory.
    """
    # Locked, so that a request that is sent twice meets its own first workspace.
    User.objects.select_for_update(no_key=True).get(id=user.id)
    if why_not := why_no_workspace(user):
        raise Forbidden(why_not)
    if member := memberships(user).filter(workspace__name__iexact=checked_name(name)).first():
        return member, None
    caller, memory = open_workspace(user, name)
    _keep_command_line(caller)
    return memberships(user).get(id=caller.member_id), memory


def why_no_workspace(user: User) -> str:
    """Why this person cannot open a workspace, or nothing if they can."""
    owned = [each.workspace for each in memberships(user).filter(role=Role.OWNER)]
    if any(each.suspended_at for each in owned):
        return "You cannot create a workspace while one that you own is suspended."
    if settings.OPEN_SIGNUP or owned or user.closed_a_workspace:
        return ""
    return "This server is by invitation, so only an owner can create another workspace."


def require_unused_name(caller: Caller, name: str, *, but_for: Memory | None = None) -> None:
    """People tell memories apart by name. Programs go by id, and may use a name twice."""
    caller.require(Right.MANAGE_MEMORIES)
    lock_workspace(caller)
    named = list_memories(caller).filter(name__iexact=Redactor().text(name))
    if (named.exclude(id=but_for.id) if but_for else named).exists():
        raise Conflict("name: this workspace already has a memory of that name. Choose another.")


def close_workspace(caller: Caller) -> None:
    """Delete it, with every memory, key and record that it has.

    Each memory goes in a transaction of its own, as Postgres has room for only so many locks.
    If that is cut short, the owner still has the workspace, and can delete it again.
    """
    caller.require(Right.ADMINISTER)
    if caller.role != Role.OWNER or caller.only_memory_id:
        raise Forbidden("Only an owner can delete a workspace.")
    payments.require_no_subscription(caller)
    while not _delete_if_empty(caller):
        # First, or its agents could make memories as fast as they are deleted.
        list_keys(caller).update(revoked_at=timezone.now())
        for memory_id in list_memories(caller).values_list("id", flat=True):
            # Someone else may have deleted it since.
            with suppress(NotFound):
                delete_memory(caller, memory_id)
        for member_id in personal.all_in(caller.workspace_id).values_list("member", flat=True):
            with suppress(NotFound):
                personal.erase(caller.workspace_id, member_id)
    _keep_command_line(caller)


def _keep_command_line(caller: Caller) -> None:
    # The data folder may be read-only here, which is no reason to fail.
    transaction.on_commit(lambda: local.follow_first_owner(caller.user_id), robust=True)


@transaction.atomic
def _delete_if_empty(caller: Caller) -> bool:
    # Locked first, so that no memory and no row of usage can be added after the others have gone.
    workspace = Workspace.objects.select_for_update().filter(id=caller.workspace_id).first()
    if Memory.objects.of(caller.workspace_id).exists():
        return False
    if workspace:
        owners = list_members(caller).filter(role=Role.OWNER).values_list("user", flat=True)
        User.objects.filter(id__in=list(owners)).update(closed_a_workspace=True)
        workspace.delete()
    return True


def account_for(email: str | None) -> User:
    """Find or make an account. A new one has no password, and signs in by a link."""
    if not email:
        taken = User.objects.filter(email=FIRST_OWNER).exists()
        email = f"owner-{secrets.token_hex(4)}@localhost" if taken else FIRST_OWNER
    try:
        User(email=email).clean_fields(exclude=["password"])
    except ValidationError:
        raise Invalid(f"owner: {email!r} is not an email address.") from None
    return User.objects.filter(email=email.lower()).first() or User.objects.create_user(email)
