"""What every page shares: who is asking and where, how forms are read, and how errors are shown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.forms import Form
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRedirect, reswap, retarget

from awareness.accounts.callers import Caller, Right
from awareness.accounts.members import memberships
from awareness.accounts.models import Member, User
from awareness.core import tracing
from awareness.core.cleaning import clean_text
from awareness.core.errors import Invalid, NotFound, Refusal
from awareness.core.ids import parse_id
from awareness.protocol.fields import Count, Input
from memories.catalog import access_memory, list_memories, workspace_of
from memories.handle import no_such_memory
from memories.models import Memory

View = Callable[..., HttpResponse]

WORKSPACE = "workspace"
MEMORY = "memory"
PAGE_SIZE = 50


class PageInput(Input):
    offset = Count(0, 2**31, default=0)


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

    @property
    def offset(self) -> int:
        return PageInput.parse(self.query).offset

    def pager(self, total: int) -> dict[str, int | None]:
        start, end = self.offset, self.offset + PAGE_SIZE
        previous = max(start - PAGE_SIZE, 0) if start else None
        return {"total": total, "previous": previous, "next": end if end < total else None}

    def render(self, template: str, **context: Any) -> HttpResponse:
        rights = {right.name.lower(): self.caller.may(right) for right in Right}
        context = {"member": self.member, "may": rights, "query": self.query, **context}
        return render(self.request, f"dashboard/{template}.html", context)

    def done(self, message: str, page_name: str, *arguments: object) -> HttpResponse:
        messages.success(self.request, message)
        return redirect(page_name, *arguments)


@dataclass(frozen=True)
class MemoryVisit(Visit):
    memory: Memory

    def render(self, template: str, **context: Any) -> HttpResponse:
        return super().render(template, memory=self.memory, **context)

    def done(self, message: str, page_name: str, *arguments: object) -> HttpResponse:
        return super().done(message, page_name, self.memory.id, *arguments)


def page(view: View) -> View:
    """Show refusals as pages. Pages can hold keys, so none is cached."""

    @never_cache
    @wraps(view)
    def serve(request: HttpRequest, **kwargs: str) -> HttpResponse:
        try:
            response = view(request, **{name: clean_text(x) for name, x in kwargs.items()})
        except Refusal as refusal:
            return refuse(request, refusal)
        if by_htmx(request) and response.status_code == 302:
            return HttpResponseClientRedirect(response["Location"])
        return response

    return serve


def workspace_page(view: View) -> View:
    """The view gets a Visit in place of the request."""

    @wraps(view)
    def serve(request: HttpRequest, **kwargs: str) -> HttpResponse:
        member = require_member(request)
        Caller.of(member).require(Right.READ)
        if WORKSPACE in request.GET:
            request.session[WORKSPACE] = str(member.workspace_id)
        return view(Visit(request, member), **kwargs)

    return page(login_required(serve))


def memory_page(view: View) -> View:
    """The view gets a MemoryVisit. A link to a memory works whichever workspace was open."""

    @wraps(view)
    def serve(request: HttpRequest, memory_id: str, **kwargs: str) -> HttpResponse:
        member = memberships(signed_in(request)).filter(workspace=workspace_of(memory_id)).first()
        if member is None:
            raise no_such_memory()
        memory = access_memory(Caller.of(member), memory_id)
        place = {WORKSPACE: str(member.workspace_id), MEMORY: str(memory.id)}
        # A board that refreshes itself in another tab must not move this one.
        opened = request.headers.get("Sec-Fetch-Dest", "document") == "document"
        if opened and not place.items() <= request.session.items():
            request.session.update(place)
        return view(MemoryVisit(request, member, memory), **kwargs)

    return page(login_required(serve))


def not_found(request: HttpRequest) -> HttpResponse:
    return refuse(request, NotFound("There is no such page."))


def by_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def signed_in(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def current_member(request: HttpRequest) -> Member | None:
    """In the workspace that the form was shown for, or else the one last chosen."""
    members = {str(each.workspace_id): each for each in memberships(signed_in(request))}
    if named := request.POST.get(WORKSPACE) or request.GET.get(WORKSPACE):
        return members.get(named)
    return members.get(request.session.get(WORKSPACE, "")) or next(iter(members.values()), None)


def require_member(request: HttpRequest) -> Member:
    """Even of a workspace that is suspended."""
    if member := current_member(request):
        return member
    raise NotFound("You are not in that workspace. Ask one of its admins for an invitation.")


def last_memory(request: HttpRequest, caller: Caller) -> Memory | None:
    memories = list_memories(caller)
    return memories.filter(id=parse_id(request.session.get(MEMORY))).first() or memories.first()


def submitted(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        name, problems = next(iter(form.errors.items()))
        raise Invalid(f"{name}: {problems[0]}")
    return form.cleaned_data


def require_confirmation(visit: Visit, name: str) -> None:
    if visit.form.get("confirm", "").split() != name.split():
        raise Invalid("Type the name exactly, to confirm. Nothing was deleted.")


def refuse(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """Over the page, where that is possible, so that what was typed is still there."""
    template = "dashboard/parts/toast.html" if by_htmx(request) else "dashboard/refusal.html"
    response = render(request, template, {"refusal": refusal}, status=refusal.status)
    for name, value in refusal.headers().items():
        response[name] = value
    return reswap(retarget(response, "#toasts"), "innerHTML")


def _cleaned(given: QueryDict) -> dict[str, str]:
    # Browsers send a line break as CRLF, which would make every saved text differ.
    return {name: clean_text(str(text)).replace("\r\n", "\n") for name, text in given.items()}
