"""Choose a memory: from a list where there are few, and by a search where there are many."""

from django.db.models import QuerySet
from django.http import HttpResponse

from awareness.accounts.callers import Caller
from awareness.dashboard.pages import workspace_page
from awareness.dashboard.visits import OPTIONS_SHOWN, Visit
from memories.catalog import list_memories
from memories.models import Memory

MOST_IN_A_LIST = 20


def memories_named(caller: Caller, words: str = "") -> QuerySet[Memory]:
    return list_memories(caller).filter(name__icontains=words.strip()).order_by("name", "id")


@workspace_page
def memory_options(visit: Visit) -> HttpResponse:
    found = memories_named(visit.caller, visit.query.get("q", ""))
    return visit.options(found.values_list("id", "name")[: OPTIONS_SHOWN + 1])
