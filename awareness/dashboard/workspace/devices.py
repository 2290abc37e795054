"""The page on which a person approves a device."""

from allauth.account.adapter import get_adapter
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from awareness.accounts import devices
from awareness.accounts.callers import Caller, Right
from awareness.accounts.members import memberships
from awareness.accounts.models import DeviceGrant
from awareness.core.errors import Invalid, NotFound
from awareness.core.ids import parse_id
from awareness.dashboard.connect import show_settings
from awareness.dashboard.pages import MemoryVisit, personal_page, signed_in
from awareness.workflows.credentials import approve_device
from memories.catalog import list_memories


@personal_page
def approve(request: HttpRequest) -> HttpResponse:
    code = request.POST.get("code") or request.GET.get("code")
    if not code:
        return render(request, "dashboard/device_code.html")
    try:
        address = get_adapter().get_client_ip(request)
        grant = devices.find_pending(code, user_id=signed_in(request).id, address=address)
    except NotFound as unknown:
        return render(request, "dashboard/device_code.html", {"unknown": unknown}, status=404)
    return _decide(request, grant) if request.method == "POST" else _ask(request, grant)


def _ask(request: HttpRequest, grant: DeviceGrant) -> HttpResponse:
    workspaces, chosen = [], ""
    for member in memberships(signed_in(request)).filter(workspace__suspended_at=None):
        caller = Caller.of(member)
        memories = list(list_memories(caller))
        own = [
            each
            for each in memories
            if grant.project_id and grant.project_id in (each.external_id, str(each.id))
        ]
        options = [(f"{member.id}:{each.id}", each.name) for each in dict.fromkeys(own + memories)]
        if caller.may(Right.MANAGE_MEMORIES) and not own:
            label = f"A new memory: {grant.project_name}" if grant.project_name else "A new memory"
            options.insert(0 if grant.project_id else len(options), (f"{member.id}:", label))
        if options and (own or not chosen):
            chosen = options[0][0]
        workspaces.append({"member": member, "options": options})
    context = {
        "grant": grant,
        "code": devices.display_code(grant),
        "workspaces": workspaces,
        "chosen": chosen,
    }
    return render(request, "dashboard/device.html", context)


def _decide(request: HttpRequest, grant: DeviceGrant) -> HttpResponse:
    decision = request.POST.get("decision")
    if decision == "deny":
        devices.deny(grant)
        messages.success(request, "Denied. The device gets no key.")
        return redirect("home")
    member_id, _, memory_id = request.POST.get("memory", "").partition(":")
    member = memberships(signed_in(request)).filter(id=parse_id(member_id)).first()
    if member is None or decision not in ("approve", "show_key"):
        raise Invalid("Choose a memory, then approve or deny.")
    issued = approve_device(
        Caller.of(member),
        grant,
        memory_id,
        only_this_memory="only_this_memory" in request.POST,
        show_key=decision == "show_key",
    )
    if issued:
        return show_settings(
            MemoryVisit(request, member, issued.memory), issued.secrets(), has_key=True
        )
    messages.success(request, "Approved. You can go back to your terminal.")
    return redirect("home")
