"""The install's own workspace, which the command line and local mode act in."""

from pathlib import Path

from django.conf import settings

from awareness.accounts.callers import Caller
from awareness.accounts.models import Member, Role
from awareness.core.errors import NotFound
from awareness.runtime.projects import project_at
from memories.catalog import create_memory
from memories.models import Memory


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
