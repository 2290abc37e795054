"""The page on which a person approves a device."""

from functools import partial

from allauth.account.adapter import get_adapter
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from awareness.accounts import devices
from awareness.accounts.callers import Caller, Right
from awareness.accounts.models import DeviceGrant, Member
from awareness.core.errors import Invalid, NotFound
from awareness.core.ids import parse_id
from awareness.dashboard import once
from awareness.dashboard.connect import show_settings
from awareness.dashboard.pages import personal_page, signed_in
from awareness.dashboard.replies import Done, by_script, show
from awareness.dashboard.visits import MemoryVisit
from awareness.dashboard.workspace import choosing
from awareness.dashboard.workspace.choosing import Option
from awareness.workflows.credentials import approve_device
from memories.catalog import list_memories


@personal_page
def approve(request: HttpRequest) -> HttpResponse:
    code = request.POST.get("code") or request.GET.get("code")
    if not code:
        return show(request, "device_code")
    if request.method == "POST":
        return _decide(request, code)
    if grant := devices.find_approved(code, signed_in(request)):
        return show(request, "device_code", {"approved": grant})
    try:
        return _ask(request, _pending(request, code))
    except NotFound as unknown:
        if by_script(request):
            raise
        return show(request, "device_code", {"unknown": unknown, "code": code}, status=404)


def _pending(request: HttpRequest, code: str) -> DeviceGrant:
    address = get_adapter().get_client_ip(request)
    return devices.find_pending(code, user_id=signed_in(request).id, address=address)


def _asked_for(member: Member, grant: DeviceGrant) -> list[Option]:
    named = Q(id=grant.wanted_memory_id or parse_id(grant.project_id))
    if grant.project_id and not grant.wanted_memory_id:
        named |= Q(external_id=grant.project_id)
    found = list_memories(Caller.of(member)).filter(named)
    return [choosing.option(member, each.id, each.name) for each in found]


def _choices(request: HttpRequest, grant: DeviceGrant) -> tuple[list[Option], bool]:
    """The likeliest first, and whether there are too many others to list."""
    members = choosing.working_members(request)
    asked_for = {member: _asked_for(member, grant) for member in members}
    own = [each for options in asked_for.values() for each in options]
    if grant.wanted_memory_id:
        return own, False
    label = f"A new memory: {grant.project_name}" if grant.project_name else "A new memory"
    may_create = (each for each in members if Caller.of(each).may(Right.MANAGE_MEMORIES))
    new = [choosing.option(each, "", label) for each in may_create if not asked_for[each]]
    others, are_many = choosing.in_all_workspaces(request, members)
    rest = new + others if grant.project_id else others + new
    return list(dict.fromkeys(own + rest)), are_many


def _ask(request: HttpRequest, grant: DeviceGrant) -> HttpResponse:
    choices, are_many = _choices(request, grant)
    context = {"code": devices.display_code(grant), "choices": choices, "are_many": are_many}
    return show(request, "device", {"grant": grant, **context})


def _decide(request: HttpRequest, code: str) -> HttpResponse:
    decision = request.POST.get("decision")
    if decision == "deny":
        devices.deny(_pending(request, code))
        return Done(reverse("home"), "Denied. The device gets no key.")
    member, memory_id = choosing.chosen(request)
    if member is None or decision not in ("approve", "show_key"):
        raise Invalid("memory: choose a memory in one of your workspaces, then approve or deny.")
    return once.carry_out(request, member, partial(_approve, request, member, code, memory_id))


def _approve(request: HttpRequest, member: Member, code: str, memory_id: str) -> HttpResponse:
    memory, issued = approve_device(
        Caller.of(member),
        _pending(request, code),
        memory_id,
        only_this_memory="only_this_memory" in request.POST,
        show_key=request.POST["decision"] == "show_key",
    )
    visit = MemoryVisit(request, member, memory)
    if issued:
        return show_settings(visit, issued.secrets(), has_key=True)
    return visit.done("Approved. You can go back to your terminal.", "connect")
