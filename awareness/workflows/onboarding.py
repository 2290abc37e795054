"""New workspaces, and the install's own one, which the command line and local mode act in."""

import secrets
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction

from awareness.accounts.callers import Caller
from awareness.accounts.members import found_workspace
from awareness.accounts.models import Member, Role, User
from awareness.core.errors import Invalid, NotFound
from awareness.core.limits import LABEL_CHARS
from awareness.runtime.projects import project_at
from memories.catalog import create_memory
from memories.models import Memory

FIRST_OWNER = "owner@localhost"


@transaction.atomic
def open_workspace(owner: User, name: str) -> tuple[Caller, Memory]:
    """A workspace starts with a memory, because some clients never make one."""
    if not 0 < len(name.strip()) <= LABEL_CHARS:
        raise Invalid(f"name: give one of 1 to {LABEL_CHARS} characters.")
    caller = found_workspace(owner, name.strip())
    return caller, create_memory(caller, name="Default")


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


def first_owner() -> Caller | None:
    owners = Member.across_tenants.filter(role=Role.OWNER, user__is_active=True)
    member = owners.order_by("workspace_id", "id").first()
    return Caller.of(member) if member else None


def require_first_owner() -> Caller:
    if owner := first_owner():
        return owner
    raise NotFound("There is no workspace yet. `awareness up` makes the first.")


def project_memory(owner: Caller, folder: Path) -> Memory:
    """The same memory that `awareness connect` picks in this folder."""
    project = project_at(folder, settings.DATA)
    return create_memory(owner, name=project.name, external_id=project.id)


def local_caller(folder: Path) -> Caller:
    """A keyless caller in local mode has the rights of a URL token for its project."""
    owner = require_first_owner()
    return owner.as_token_for(project_memory(owner, folder).id)
