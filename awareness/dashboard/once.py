"""Carry out a form in one transaction, and only once however often the browser sends it."""

from collections.abc import Callable

from django.db import transaction
from django.http import HttpRequest, HttpResponse

from awareness.accounts.models import Member, Workspace
from awareness.core import tracing
from awareness.core.idempotency import Key, Reply, for_a_retry
from awareness.core.ids import digest
from awareness.dashboard.replies import Done
from billing.quotas import OverLimit

NONCE = "once"
_KEPT_HEADERS = ("content-type", "location", "hx-")


def carry_out(
    request: HttpRequest, member: Member, view: Callable[[], HttpResponse]
) -> HttpResponse:
    if request.method != "POST":
        return view()
    with transaction.atomic():
        key = _key(request, member)
        if key and (kept := key.take()):
            return _replay(kept.reply)
        try:
            response = view()
        except OverLimit as refusal:
            # Past a plan's limit tasks are still finished, so this one is not rolled back.
            over_limit = refusal
        else:
            if key and response.status_code < 400 and not response.streaming:
                _keep(key, member, for_a_retry(response))
            return response
    raise over_limit


def _key(request: HttpRequest, member: Member) -> Key | None:
    if not request.POST.get(NONCE) or request.FILES:
        return None
    # The same form with other words in it is another request.
    fields = {x: values for x, values in request.POST.lists() if x != "csrfmiddlewaretoken"}
    name = f"{member.id}:{digest(request.path, fields)}"
    return Key(member.workspace_id, name=name, credential=request.POST[NONCE], request=name)


def _keep(key: Key, member: Member, response: HttpResponse) -> None:
    if not Workspace.objects.filter(id=member.workspace_id).exists():
        return
    headers = {x: value for x, value in response.items() if x.lower().startswith(_KEPT_HEADERS)}
    receipt = {"message": "That was done already.", "to": response.get("Location", "/")}
    whole: Reply = {"status": response.status_code, "headers": headers, "body": response.text}
    if isinstance(response, Done):
        whole = {"message": response.message, "to": response.url, "warns": response.warns}
    key.keep(whole=whole, receipt=receipt, memory_id=tracing.only_memory_locked())


def _replay(reply: Reply) -> HttpResponse:
    if "message" in reply:
        return Done(reply["to"], reply["message"], warns=reply.get("warns", False))
    return HttpResponse(reply["body"], status=reply["status"], headers=reply["headers"])
