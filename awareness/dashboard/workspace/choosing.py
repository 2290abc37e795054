"""Choose a memory: from a list where there are few, and by a search where there are many."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from awareness.accounts.callers import Caller
from awareness.accounts.members import memberships
from awareness.accounts.models import Member
from awareness.core.ids import parse_id
from awareness.dashboard import pages
from awareness.dashboard.pages import personal_page, signed_in, workspace_page
from awareness.dashboard.visits import OPTIONS_SHOWN, Visit
from memories.catalog import list_memories
from memories.models import Memory

MOST_IN_A_LIST = 20

# A memory in any of a person's workspaces, as "member id:memory id", with its label.
Option = tuple[str, str]


def memories_named(caller: Caller, words: str = "") -> QuerySet[Memory]:
    return list_memories(caller).filter(name__icontains=words.strip()).order_by("name", "id")


@workspace_page
def memory_options(visit: Visit) -> HttpResponse:
    found = memories_named(visit.caller, visit.query.get("q", ""))
    return visit.options(found.values_list("id", "name")[: OPTIONS_SHOWN + 1])


@personal_page
def options_anywhere(request: HttpRequest) -> HttpResponse:
    """In all of the person's workspaces."""
    visit = Visit(request, pages.require_member(request))
    words = visit.query.get("q", "")
    return visit.options(x for member in working_members(request) for x in _options(member, words))


def working_members(request: HttpRequest) -> list[Member]:
    """The workspace that was open last comes first."""
    working, current = memberships(signed_in(request)), pages.current_member(request)
    return sorted(working.filter(workspace__suspended_at=None), key=lambda each: each != current)


def in_all_workspaces(request: HttpRequest, members: list[Member]) -> tuple[list[Option], bool]:
    """Those that were open last come first. Also says whether there are too many others to list."""
    others = [each for member in members for each in _options(member)]
    are_many = len(others) > MOST_IN_A_LIST
    last = ((each, pages.last_memory(request, Caller.of(each))) for each in members)
    return [option(x, y.id, y.name) for x, y in last if y] + ([] if are_many else others), are_many


def option(member: Member, memory_id: object, name: str) -> Option:
    return f"{member.id}:{memory_id}", f"{name} · {member.workspace.name} ({member.role})"


def chosen(request: HttpRequest) -> tuple[Member | None, str]:
    """The person's own membership and the memory's id, from the option that a form has sent."""
    member_id, _, memory_id = request.POST.get("memory", "").partition(":")
    return memberships(signed_in(request)).filter(id=parse_id(member_id)).first(), memory_id


def _options(member: Member, words: str = "") -> list[Option]:
    found = memories_named(Caller.of(member), words).values_list("id", "name")
    return [option(member, *each) for each in found[: MOST_IN_A_LIST + 1]]
