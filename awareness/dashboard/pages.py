"""The decorators of every page: they find who is asking and where, and deliver the answer."""

from collections.abc import Callable
from functools import partial, wraps

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from awareness.accounts.callers import Caller, Right
from awareness.accounts.members import memberships
from awareness.accounts.models import Member, User
from awareness.core.cleaning import clean_text
from awareness.core.errors import Conflict, NotFound
from awareness.core.ids import parse_id
from awareness.core.middleware import refusal_for
from awareness.dashboard import once
from awareness.dashboard.refusals import ask_to_sign_in, refuse
from awareness.dashboard.replies import by_script, delivered
from awareness.dashboard.visits import MemoryVisit, Visit
from memories.catalog import access_memory, list_memories, workspace_of
from memories.handle import no_such_memory
from memories.models import Memory

View = Callable[..., HttpResponse]

WORKSPACE = "workspace"
MEMORY = "memory"


def page(view: View) -> View:
    """Show refusals to a person. Pages can hold keys, so none is cached."""

    @never_cache
    @wraps(view)
    def serve(request: HttpRequest, **kwargs: object) -> HttpResponse:
        try:
            response = view(request, **{name: clean_text(str(x)) for name, x in kwargs.items()})
        except Exception as error:
            if refusal := refusal_for(error):
                return refuse(request, refusal)
            raise
        return delivered(request, response)

    return serve


def personal_page(view: View) -> View:
    """For whoever is signed in, in a workspace or not."""

    @wraps(view)
    def serve(request: HttpRequest, **kwargs: str) -> HttpResponse:
        if not request.user.is_authenticated:
            return ask_to_sign_in(request)
        user = signed_in(request)
        if request.headers.get("Awareness-User") not in (None, "", str(user.id)):
            raise Conflict(f"This browser is now signed in as {user.email}. Reload the page.")
        return view(request, **kwargs)

    return page(serve)


def workspace_page(view: View) -> View:
    """The view gets a Visit in place of the request."""

    @wraps(view)
    def serve(request: HttpRequest, workspace_id: str = "", **kwargs: str) -> HttpResponse:
        member = require_member(request)
        Caller.of(member).require(Right.READ)
        _remember(request, {WORKSPACE: str(member.workspace_id)})
        return once.carry_out(request, member, partial(view, Visit(request, member), **kwargs))

    return personal_page(serve)


def memory_page(view: View) -> View:
    """The view gets a MemoryVisit. A link to a memory works whichever workspace was open."""

    @wraps(view)
    def serve(request: HttpRequest, memory_id: str, **kwargs: str) -> HttpResponse:
        member = memberships(signed_in(request)).filter(workspace=workspace_of(memory_id)).first()
        if member is None:
            raise no_such_memory()
        memory = access_memory(Caller.of(member), memory_id)
        workspace_id = str(member.workspace_id)
        _remember(request, {WORKSPACE: workspace_id, f"{MEMORY} in {workspace_id}": str(memory.id)})
        visit = MemoryVisit(request, member, memory)
        return once.carry_out(request, member, partial(view, visit, **kwargs))

    return personal_page(serve)


def by_htmx(request: HttpRequest) -> bool:
    """Whether a part of a page is wanted. A refresh in place asks for the whole."""
    return by_script(request) and request.headers.get("HX-Target") != "page"


def signed_in(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def current_member(request: HttpRequest) -> Member | None:
    """In the workspace that the address or the form names, or else the one last opened."""
    members = {str(each.workspace_id): each for each in memberships(signed_in(request))}
    in_address = request.resolver_match and request.resolver_match.kwargs.get("workspace_id")
    if named := in_address or request.POST.get(WORKSPACE) or request.GET.get(WORKSPACE):
        return members.get(named)
    return members.get(request.session.get(WORKSPACE, "")) or next(iter(members.values()), None)


def require_member(request: HttpRequest) -> Member:
    """Even of a workspace that is suspended."""
    if member := current_member(request):
        return member
    raise NotFound("You are not in that workspace. Ask one of its admins for an invitation.")


def last_memory(request: HttpRequest, caller: Caller) -> Memory | None:
    memories = list_memories(caller)
    last = request.session.get(f"{MEMORY} in {caller.workspace_id}")
    return memories.filter(id=parse_id(last)).first() or memories.first()


def _remember(request: HttpRequest, place: dict[str, str]) -> None:
    """Where the bare address leads next time. A page that refreshes itself does not count."""
    opened = request.headers.get("Sec-Fetch-Dest", "document") == "document"
    if opened and not by_script(request) and not place.items() <= request.session.items():
        request.session.update(place)
