"""Carry out a request once for each Idempotency-Key, whatever its route or tool.

The view runs inside one transaction with the record of its reply, so there are both or neither.
A retry that comes meanwhile waits for that transaction, and is then given the reply.
"""

from collections.abc import Callable
from contextlib import suppress

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import ResolverMatch

from awareness.accounts.callers import Caller, Right
from awareness.core import tracing
from awareness.core.errors import Refusal
from awareness.core.idempotency import Key, for_a_retry
from awareness.core.middleware import refusal_response
from awareness.protocol.requests import bearer_key, header, idempotency_key, identify
from awareness.protocol.waiting import hold_of
from awareness.serving.changes import Change, change_asked_for
from billing import quotas
from memories.catalog import access_memory

View = Callable[[], HttpResponse]

_KEPT_HEADERS = ("Content-Type", "Cache-Control")


def answer_once(request: HttpRequest, match: ResolverMatch, view: View) -> HttpResponse:
    change = header(request, "Idempotency-Key") and change_asked_for(request, match)
    url_token, caller = match.kwargs.get("token", ""), None
    # The view refuses a wrong credential itself, in the words of its own dialect.
    with suppress(Refusal):
        caller = identify(request, url_token) if change else None
    if not (change and caller):
        return view()
    try:
        key = Key(
            caller.workspace_id,
            name=f"{caller.key_id}:{idempotency_key(request)}",
            # An OAuth client may have renewed its token by the time it retries.
            credential="" if caller.by_oauth else url_token or bearer_key(request),
            # With no key, the project's folder has chosen the memory.
            request=[change.identity, caller.key_id or caller.default_memory_id],
        )
        with transaction.atomic():
            return _replay(key, caller, change) or _carry_out(key, caller, change, request, view)
    except Refusal as refusal:
        return change.refuse(refusal)


def _replay(key: Key, caller: Caller, change: Change) -> HttpResponse | None:
    if (kept := key.take()) is None:
        return None
    # A caller who has lost access since learns nothing.
    for right in kept.reply["rights"]:
        caller.require(Right[right])
    if kept.memory_id:
        access_memory(caller, kept.memory_id)
    body = change.readdress(kept.reply["body"])
    return HttpResponse(body, status=kept.reply["status"], headers=kept.reply["headers"])


def _carry_out(
    key: Key, caller: Caller, change: Change, request: HttpRequest, view: View
) -> HttpResponse:
    try:
        response = view()
    except quotas.OverLimit as refusal:
        response = refusal_response(refusal)
    if not change.was_made(response):
        # A refusal leaves the key free. Past a plan's limit, tasks are still finished.
        transaction.set_rollback(quotas.upgrade_url(caller.workspace_id) not in response.text)
    # A claim that is still waiting for a task will be asked again.
    elif not hold_of(request).watch:
        # A client that has left can ask again, and must then find its claim standing.
        hold_of(request).undo.clear()
        reply = {
            "rights": [right.name for right in Right if caller.may(right)],
            "status": response.status_code,
            "headers": {name: response[name] for name in _KEPT_HEADERS if name in response},
        }
        body = for_a_retry(response).text
        key.keep(
            whole={**reply, "body": body},
            receipt={**reply, "body": change.without_text(body)},
            # A deletion may have taken the memory itself.
            memory_id=None if request.method == "DELETE" else tracing.only_memory_locked(),
        )
    return response
