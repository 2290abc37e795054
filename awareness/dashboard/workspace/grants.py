"""The page on which a person connects an MCP client, and the form that disconnects one."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.views.decorators.http import require_POST

from awareness.accounts.callers import Caller, Right
from awareness.accounts.models import Member
from awareness.accounts.oauth import clients, consent, grants, redirects
from awareness.core.errors import Invalid
from awareness.dashboard.pages import personal_page, signed_in, workspace_page
from awareness.dashboard.replies import show
from awareness.dashboard.visits import Visit
from awareness.dashboard.workspace import choosing
from memories.catalog import access_memory


@personal_page
def authorize(request: HttpRequest) -> HttpResponse:
    if settings.LOCAL_PROJECT:
        raise Http404
    posted = request.method == "POST"
    query = QueryDict(request.POST.get("asked")) if posted else request.GET
    try:
        asked = consent.read_request(query, signed_in(request))
    except consent.Faulty as fault:
        return show(request, "consent_fault", {"fault": fault}, status=400)
    if not posted:
        return _ask(request, asked)
    # Django's own redirect refuses the schemes of native apps.
    return HttpResponse(status=303, headers={"Location": _decide(request, asked)})


def _ask(request: HttpRequest, asked: consent.Asked) -> HttpResponse:
    members = choosing.working_members(request)
    others, are_many = choosing.in_all_workspaces(request, members)
    writers = [each for each in members if Caller.of(each).may(Right.WRITE)]
    client_id = asked.client.client_id
    context = {
        "asked": asked,
        "query_string": request.GET.urlencode(),
        "is_on_own_machine": redirects.is_on_own_machine(asked.redirect_uri),
        "publisher": clients.is_document(client_id) and redirects.destination(client_id),
        "choices": list(dict.fromkeys(_chosen_before(members, client_id) + others)),
        "are_many": are_many,
        "offers_writing": asked.wants_to_write and bool(writers),
        "is_a_viewer": len(writers) < len(members),
    }
    return show(request, "consent", context)


def _chosen_before(members: list[Member], client_id: str) -> list[choosing.Option]:
    """A client that comes back for more access should not change its memory by accident."""
    own = (
        grants.list_grants(Caller.of(x)).filter(member=x, client_id=client_id).first()
        for x in members
    )
    return [choosing.option(x.member, x.memory.id, x.memory.name) for x in own if x and x.memory]


def _decide(request: HttpRequest, asked: consent.Asked) -> str:
    if request.POST.get("decision") != "approve":
        return consent.deny(asked)
    member, memory_id = choosing.chosen(request)
    if member is None or not memory_id:
        raise Invalid("memory: choose a memory in one of your workspaces. Go back, and try again.")
    caller = Caller.of(member)
    memory = access_memory(caller, memory_id)
    return consent.approve(caller, asked, memory.id, write=request.POST.get("access") == "write")


@require_POST
@workspace_page
def revoke(visit: Visit, grant_id: str) -> HttpResponse:
    grants.revoke_grant(visit.caller, grant_id)
    return visit.done("The app is disconnected.", "keys")
