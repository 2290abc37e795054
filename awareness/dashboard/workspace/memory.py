"""Change, export or delete a memory."""

from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from awareness.accounts import audit_log, members
from awareness.accounts.callers import Right
from awareness.archive.download import download
from awareness.core.errors import Invalid
from awareness.dashboard.addresses import address
from awareness.dashboard.forms import Author
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit, require_confirmation
from awareness.protocol.memories import MemoryChangeInput
from awareness.workflows import onboarding
from memories import catalog
from memories.models import Memory


@require_POST
@memory_page
def export(visit: MemoryVisit) -> Any:
    return download(visit.request, visit.caller, visit.memory)


@memory_page
def configure(visit: MemoryVisit) -> HttpResponse:
    memory = visit.memory
    if not visit.posted:
        return visit.render(
            "memory_settings",
            values=_values(memory),
            called={"name": memory.name},
            may_delete=catalog.may_delete(visit.caller, memory),
        )

    def by(_: object) -> str:
        return audit_log.last_to_change(memory.workspace_id, memory.id, "memory.update")

    return _delete(visit, by) if "confirm" in visit.form else _save(visit, by)


def _values(memory: Memory) -> dict[str, str]:
    redacts = "true" if memory.redact_secrets else "false"
    return {"name": memory.name, "description": memory.description, "redact_secrets": redacts}


def _save(visit: MemoryVisit, by: Author) -> HttpResponse:
    caller = visit.caller
    caller.require(Right.MANAGE_MEMORIES)
    members.lock_workspace(caller)
    memory = catalog.hold_settings(caller, visit.memory.id)
    if not (typed := visit.changes(_values(memory), by)):
        return visit.done("Nothing was changed.", "memory_settings")
    changes = MemoryChangeInput.parse(typed).changes()
    if "name" in typed:
        if "name" not in changes:
            raise Invalid("name: required.")
        onboarding.require_unused_name(caller, changes["name"], but_for=memory)
    catalog.update_memory(caller, memory.id, **changes)
    return visit.done("Saved.", "memory_settings")


def _delete(visit: MemoryVisit, by: Author) -> HttpResponse:
    name = visit.memory.name
    visit.expect({"name": name}, by, f"renamed this memory to {name}")
    require_confirmation(visit, name)
    catalog.delete_memory(visit.caller, visit.memory.id)
    return visit.done_at("The memory is deleted.", address(visit.member, "workspace"))
