"""A person's own preferences. The page has no id in its address, so it shows nobody else's."""

from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from awareness.archive.download import download
from awareness.dashboard.pages import PAGE_SIZE, Visit, require_confirmation, workspace_page
from awareness.workflows import preferences
from awareness.workflows.forgetting import forget
from memories import catalog, personal
from memories.events.filters import EventFilter


@workspace_page
def preference_list(visit: Visit) -> HttpResponse:
    caller = preferences.as_themselves(visit.caller)
    own = personal.handle_of(caller)
    if not visit.posted:
        cards = preferences.newest_first(own) if own else None
        shown, total = (cards[visit.offset :][:PAGE_SIZE], cards.count()) if cards else ([], 0)
        return visit.render("personal", cards=shown, pager=visit.pager(total), exists=bool(own))
    if "card" not in visit.form:
        require_confirmation(visit, personal.ALIAS)
        catalog.delete_memory(caller, personal.ALIAS)
        return visit.done("Your personal memory is deleted.", "personal")
    if own:
        forget(caller, own, EventFilter(ids=[visit.form["card"]]))
    return visit.done("The preference is deleted.", "personal")


@require_POST
@workspace_page
def export(visit: Visit) -> Any:
    caller = preferences.as_themselves(visit.caller)
    return download(visit.request, caller, personal.open_own(caller))
