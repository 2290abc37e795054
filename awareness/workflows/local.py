"""The install's own workspace, which the command line and local mode act in."""

from pathlib import Path
from uuid import UUID

from django.conf import settings

from awareness.accounts.callers import Caller
from awareness.accounts.keys import list_keys, mint_key, stored_digest
from awareness.accounts.models import ApiKey, Member, Role
from awareness.core.errors import NotFound
from awareness.runtime.private_files import SERVER_FILE
from awareness.runtime.projects import project_at
from memories.catalog import create_memory, list_memories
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


def own_project(owner: Caller) -> Memory | None:
    """In local mode, the memory of the project that the server was started in."""
    return project_memory(owner, Path(settings.LOCAL_PROJECT)) if settings.LOCAL_PROJECT else None


def oldest_memory(owner: Caller) -> Memory | None:
    return list_memories(owner).order_by("id").first()


def tell_command_line(url: str, owner: Caller, project: Memory | None) -> None:
    """Leave the address and a key of their own where the client commands look for them."""
    key = settings.DATA.read(SERVER_FILE).get("api_key", "")
    if not list_keys(owner).filter(digest=stored_digest(key), personal=True).exists():
        oldest = oldest_memory(owner)
        default = oldest.id if oldest else None
        key = mint_key(owner, name="Command line", default_memory_id=default, personal=True).secret
    server = {"url": url, "public_url": settings.PUBLIC_URL, "api_key": key}
    settings.DATA.write(SERVER_FILE, server | ({"memory_id": str(project.id)} if project else {}))


def follow_first_owner(user_id: UUID | None) -> None:
    """This person has opened or deleted a workspace. If that made another of theirs the install's
    own, the command line gets a key to it, as it would at the next start. A revoked key stays so.
    """
    server, owner = settings.DATA.read(SERVER_FILE), first_owner()
    if not (server and owner and owner.user_id == user_id and not owner.suspended):
        return
    keys = ApiKey.objects.of(owner.workspace_id)
    if not keys.filter(digest=stored_digest(server["api_key"])).exists():
        tell_command_line(server["url"], owner, own_project(owner))
