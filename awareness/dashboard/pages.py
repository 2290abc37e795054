"""What every page shares: who is asking and where, and what they sent."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, wraps
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from django.forms import Form
from django.http import HttpRequest, HttpResponse, QueryDict
from django.urls import reverse
from django.views.decorators.cache import never_cache

from awareness.accounts.callers import Caller, Right
from awareness.accounts.members import memberships
from awareness.accounts.models import Member, User
from awareness.core import tracing
from awareness.core.cleaning import clean_text
from awareness.core.errors import Conflict, Invalid, NotFound
from awareness.core.ids import parse_id
from awareness.core.middleware import refusal_for
from awareness.dashboard import forms, once
from awareness.dashboard.addresses import address
from awareness.dashboard.paging import PAGE_SIZE as PAGE_SIZE
from awareness.dashboard.paging import Page, Row, Rows
from awareness.dashboard.refusals import ask_to_sign_in
from awareness.dashboard.refusals import refuse as refuse
from awareness.dashboard.replies import Done, by_script, delivered, show, zone_of
from awareness.protocol.fields import Input, Offset
from memories.catalog import access_memory, list_memories, workspace_of
from memories.handle import no_such_memory
from memories.models import Memory

View = Callable[..., HttpResponse]

WORKSPACE = "workspace"
MEMORY = "memory"
OPTIONS_SHOWN = 8
_REDACTED = "What was marked private or looked like a secret was redacted first."


class PageInput(Input):
    offset = Offset()


@dataclass(frozen=True)
class Visit:
    """One request by a member of a workspace."""

    request: HttpRequest
    member: Member

    def __post_init__(self) -> None:
        tracing.note_workspace(self.member.workspace_id)

    @property
    def caller(self) -> Caller:
        return Caller.of(self.member)

    @property
    def zone(self) -> ZoneInfo:
        return zone_of(self.request)

    @property
    def query(self) -> dict[str, str]:
        return _cleaned(self.request.GET)

    @property
    def form(self) -> dict[str, str]:
        return _cleaned(self.request.POST)

    def form_clearing(self, *names: str) -> dict[str, str]:
        """The API takes an empty field as absent, and a blank one as emptied."""
        return {name: text or (" " if name in names else "") for name, text in self.form.items()}

    @property
    def posted(self) -> bool:
        return self.request.method == "POST"

    def changes(self, now: forms.Values, by: forms.Author = "") -> dict[str, Any]:
        """The fields that the person changed. Refuses if another has changed one of those since."""
        return forms.changes(self.request.POST, now, by)

    def expect(self, now: forms.Values, by: forms.Author = "", what: str = "") -> None:
        """Refuses if this is not the state that was shown. `what` is as in "finished this task"."""
        forms.expect(self.request.POST, now, by, what)

    @property
    def offset(self) -> int:
        return PageInput.parse(self.query).offset

    def paged(self, rows: "Rows[Row]", name: str = "offset", size: int = PAGE_SIZE) -> Page[Row]:
        return Page(rows, name, PageInput.parse({"offset": self.query.get(name)}).offset, size)

    def pager(self, total: int) -> dict[str, int | None]:
        start, end = self.offset, self.offset + PAGE_SIZE
        previous = max(start - PAGE_SIZE, 0) if start else None
        return {"total": total, "previous": previous, "next": end if end < total else None}

    def options(self, found: Iterable[tuple[object, str]]) -> HttpResponse:
        """Answer a picker's search, `query["q"]`. Give it more than `OPTIONS_SHOWN`, if any."""
        first = list(islice(found, OPTIONS_SHOWN + 1))
        has_more = len(first) > OPTIONS_SHOWN
        return self.render("parts/options", options=first[:OPTIONS_SHOWN], has_more=has_more)

    def render(self, template: str, **context: Any) -> HttpResponse:
        rights = {right.name.lower(): self.caller.may(right) for right in Right}
        shared = {"member": self.member, "may": rights, "query": self.query, "zone": self.zone.key}
        return show(self.request, template, shared | context)

    def done(self, message: str, name: str, *arguments: object, warns: bool = False) -> Done:
        """Go on to the named page. If anything was redacted, the message says so too."""
        return self.done_at(message, address(self.member, name, *arguments), warns=warns)

    def done_at(self, message: str, url: str, *, warns: bool = False) -> Done:
        if tracing.has_redacted():
            message, warns = f"{message} {_REDACTED}", True
        return Done(url, message, warns=warns)


@dataclass(frozen=True)
class MemoryVisit(Visit):
    memory: Memory

    def render(self, template: str, **context: Any) -> HttpResponse:
        return super().render(template, memory=self.memory, **context)

    def done(self, message: str, name: str, *arguments: object, warns: bool = False) -> Done:
        return self.done_at(message, reverse(name, args=[self.memory.id, *arguments]), warns=warns)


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


def submitted(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        name, problems = next(iter(form.errors.items()))
        raise Invalid(f"{name}: {problems[0]}", plainly=str(problems[0]))
    return form.cleaned_data


def require_confirmation(visit: Visit, name: str) -> None:
    if visit.form.get("confirm", "").split() != name.split():
        raise Invalid("confirm: type the name exactly, to confirm. Nothing was deleted.")


def _remember(request: HttpRequest, place: dict[str, str]) -> None:
    """Where the bare address leads next time. A page that refreshes itself does not count."""
    opened = request.headers.get("Sec-Fetch-Dest", "document") == "document"
    if opened and not by_script(request) and not place.items() <= request.session.items():
        request.session.update(place)


def _cleaned(given: QueryDict) -> dict[str, str]:
    return {name: forms.as_typed(text) for name, text in given.items()}
