"""A workspace: its memories, its name, and its audit log."""

from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from awareness.accounts import audit_log, members
from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Conflict
from awareness.dashboard import once, pages, signin
from awareness.dashboard.addresses import address
from awareness.dashboard.connect import is_in_use
from awareness.dashboard.forms import Author, as_typed
from awareness.dashboard.pages import personal_page, workspace_page
from awareness.dashboard.replies import show
from awareness.dashboard.visits import Visit, require_confirmation
from awareness.protocol.memories import NewMemoryInput
from awareness.workflows import onboarding
from memories import catalog


@personal_page
def home(request: HttpRequest, workspace_id: str = "") -> HttpResponse:
    """The memory that was open last, or how to connect to it if it is still empty."""
    if not workspace_id and signin.remembered_invitation(request):
        return redirect("remembered_invitation")
    member = pages.require_member(request) if workspace_id else pages.current_member(request)
    if member is None:
        return redirect("new_workspace")
    if (memory := pages.last_memory(request, Caller.of(member))) is None:
        return redirect(address(member, "workspace"))
    return redirect("overview" if is_in_use(memory) else "connect", memory.id)


@require_POST
@personal_page
def switch(request: HttpRequest) -> HttpResponse:
    request.session[pages.WORKSPACE] = str(pages.require_member(request).workspace_id)
    return redirect("home")


@personal_page
def new_workspace(request: HttpRequest) -> HttpResponse:
    user = pages.signed_in(request)
    if request.method != "POST":
        return show(request, "new_workspace", {"why_not": onboarding.why_no_workspace(user)})
    name = as_typed(request.POST.get("name", ""))

    def reply() -> HttpResponse:
        if memory is None:
            raise Conflict("name: you are already in a workspace of that name. Choose another.")
        return Visit(request, member).done_at(
            "The workspace is created.", reverse("connect", args=[memory.id])
        )

    with transaction.atomic():
        member, memory = onboarding.open_unless_named(user, name)
        # The form's nonce is kept in the workspace that it made, where a second sending finds it.
        return once.carry_out(request, member, reply)


@workspace_page
def memories(visit: Visit) -> HttpResponse:
    if visit.posted:
        name = NewMemoryInput.parse({"name": visit.form.get("name")}).name
        onboarding.require_unused_name(visit.caller, name)
        memory = catalog.create_memory(visit.caller, name=name)
        return visit.done_at("The memory is created.", reverse("connect", args=[memory.id]))
    words = visit.query.get("q", "").strip()
    matching = Q(name__icontains=words) | Q(description__icontains=words)
    listed = catalog.list_memories(visit.caller).filter(matching)
    return visit.render("memories", listed=visit.paged(listed))


def configure(request: HttpRequest, **address_parts: str) -> HttpResponse:
    return (_delete if "confirm" in request.POST else _rename)(request, **address_parts)


@workspace_page
def _rename(visit: Visit) -> HttpResponse:
    if not visit.posted:
        return visit.render(
            "workspace_settings",
            values={"name": visit.member.workspace.name},
            is_only=members.memberships(visit.member.user).count() == 1,
        )
    visit.caller.require(Right.ADMINISTER)
    now = {"name": members.lock_workspace(visit.caller).name}
    if not (changes := visit.changes(now, _renamer(visit))):
        return visit.done("Nothing was changed.", "workspace_settings")
    members.rename_workspace(visit.caller, changes["name"])
    return visit.done("Saved.", "workspace_settings")


@personal_page
def _delete(request: HttpRequest, workspace_id: str = "") -> HttpResponse:
    """Not a workspace_page, which would delete all of its memories in one transaction."""
    visit = Visit(request, pages.require_member(request))
    name = visit.member.workspace.name
    visit.expect({"name": name}, _renamer(visit), f"renamed this workspace to {name}")
    require_confirmation(visit, name)
    onboarding.close_workspace(visit.caller)
    return visit.done_at("The workspace is deleted.", reverse("home"))


def _renamer(visit: Visit) -> Author:
    workspace_id = visit.member.workspace_id
    return lambda _: audit_log.last_to_change(workspace_id, workspace_id, "workspace.rename")


@workspace_page
def audit(visit: Visit) -> HttpResponse:
    page = visit.paged(audit_log.entries(visit.caller))
    lines = audit_log.in_words(visit.member.workspace_id, page)
    return visit.render("audit", page=page, lines=lines)
