"""Change, export or delete a memory."""

from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from awareness.archive.download import download
from awareness.core.errors import Invalid
from awareness.dashboard.pages import MemoryVisit, Visit, memory_page, require_confirmation
from awareness.protocol.memories import MemoryChangeInput
from memories import catalog


@require_POST
@memory_page
def export(visit: MemoryVisit) -> Any:
    return download(visit.request, visit.caller, visit.memory)


@memory_page
def configure(visit: MemoryVisit) -> HttpResponse:
    if not visit.posted:
        return visit.render("memory_settings")
    if "confirm" in visit.form:
        require_confirmation(visit, visit.memory.name)
        catalog.delete_memory(visit.caller, visit.memory.id)
        return Visit.done(visit, "The memory is deleted.", "workspace")
    changes = MemoryChangeInput.parse({"description": "", **visit.form}).changes()
    if not changes.get("name"):
        raise Invalid("name: required.")
    catalog.update_memory(visit.caller, visit.memory.id, **changes)
    return visit.done("Saved.", "memory_settings")
