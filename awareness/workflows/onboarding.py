"""Opening and closing workspaces."""

import secrets

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction

from awareness.accounts.callers import Caller, Right
from awareness.accounts.members import found_workspace, memberships
from awareness.accounts.models import Role, User, Workspace
from awareness.core.errors import Forbidden, Invalid
from billing import payments
from memories.catalog import create_memory, delete_memory, list_memories
from memories.models import Memory

FIRST_OWNER = "owner@localhost"


@transaction.atomic
def open_workspace(owner: User, name: str) -> tuple[Caller, Memory]:
    """A workspace starts with a memory, because some clients never make one."""
    caller = found_workspace(owner, name)
    return caller, create_memory(caller, name="Default")


def may_open_workspace(user: User) -> bool:
    """Where sign-up is by invitation, a guest gets none. Nor does a suspended owner."""
    owned = [each.workspace for each in memberships(user).filter(role=Role.OWNER)]
    return bool(settings.OPEN_SIGNUP or owned) and not any(each.suspended_at for each in owned)


@transaction.atomic
def close_workspace(caller: Caller) -> None:
    """Delete it, with every memory, key and record that it has."""
    caller.require(Right.ADMINISTER)
    if caller.role != Role.OWNER:
        raise Forbidden("Only an owner can delete a workspace.")
    payments.require_no_subscription(caller)
    # One at a time, since each waits for its writers.
    for memory in list_memories(caller).order_by("id"):
        delete_memory(caller, memory.id)
    # Locked first, or a recall could add a row of usage after the others have gone.
    for workspace in Workspace.objects.select_for_update().filter(id=caller.workspace_id):
        workspace.delete()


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
