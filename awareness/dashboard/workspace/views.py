"""A workspace: its memories, its name, and its audit log."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from awareness.accounts import members
from awareness.accounts.callers import Caller
from awareness.core.cleaning import clean_text
from awareness.core.errors import Forbidden
from awareness.dashboard import pages
from awareness.dashboard.addresses import address
from awareness.dashboard.connect import is_in_use
from awareness.dashboard.pages import PAGE_SIZE, Visit, personal_page, workspace_page
from awareness.protocol.memories import NewMemoryInput
from awareness.workflows import onboarding
from memories import catalog


@personal_page
def home(request: HttpRequest, workspace_id: str = "") -> HttpResponse:
    """The memory that was open last, or how to connect to it if it is still empty."""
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
    allowed = onboarding.may_open_workspace(user)
    if request.method != "POST":
        return render(request, "dashboard/new_workspace.html", {"allowed": allowed})
    if not allowed:
        raise Forbidden("You cannot create a workspace here. Ask whoever runs this server.")
    _, memory = onboarding.open_workspace(user, clean_text(request.POST.get("name", "")))
    return redirect("connect", memory.id)


@workspace_page
def memories(visit: Visit) -> HttpResponse:
    if visit.posted:
        name = NewMemoryInput.parse({"name": visit.form.get("name")}).name
        return redirect("connect", catalog.create_memory(visit.caller, name=name).id)
    every = catalog.list_memories(visit.caller)
    shown = every[visit.offset :][:PAGE_SIZE]
    return visit.render("memories", listed=shown, pager=visit.pager(every.count()))


@workspace_page
def configure(visit: Visit) -> HttpResponse:
    if not visit.posted:
        return visit.render("workspace_settings")
    if "confirm" in visit.form:
        pages.require_confirmation(visit, visit.member.workspace.name)
        onboarding.close_workspace(visit.caller)
        return visit.done_at("The workspace is deleted.", reverse("home"))
    members.rename_workspace(visit.caller, visit.form.get("name", ""))
    return visit.done("Saved.", "workspace_settings")


@workspace_page
def audit_log(visit: Visit) -> HttpResponse:
    entries = members.audit_log(visit.caller)
    shown = entries[visit.offset :][:PAGE_SIZE]
    return visit.render("audit", entries=shown, pager=visit.pager(entries.count()))
