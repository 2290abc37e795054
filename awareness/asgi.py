"""The ASGI application: Django's WSGI handler on a thread pool, behind a body reader and a queue.

This costs less than half the CPU of Django's own ASGI handler for each request.
"""

import os
from functools import partial
from typing import IO, Any
from uuid import UUID

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

from awareness.core import tracing
from awareness.core.cleaning import dump_json
from awareness.core.errors import Refusal
from awareness.core.middleware import PROBES, report
from awareness.core.tracing import Trace
from awareness.protocol import waiting
from awareness.serving import bodies, tenants
from awareness.serving.admission import Gate
from awareness.serving.live import Message, Receive, Send, respond
from memories.embedding import loader

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")
_wsgi: Any = get_wsgi_application()
# Now, so that the first requests neither wait for the model nor go without it.
loader.warm_up()
_django: Any = WSGIMiddleware(_wsgi, workers=settings.WEB_THREADS)
_gate = Gate(settings.WEB_THREADS)
# A thread for each, so that a busy process answers them, and none of them waits for another.
_probes: dict[str, Any] = {path: WSGIMiddleware(_wsgi, workers=1) for path in PROBES}

_FRAMING = (b"content-length", b"transfer-encoding")


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["type"] != "http":
        return
    given = dict(scope["headers"])
    trace = Trace.begin(given.get(b"x-trace-id", b"").decode("latin-1"))
    tracing.current.set(trace)
    try:
        async with bodies.received(receive, int(given.get(b"content-length", 0))) as body:
            headers = [header for header in scope["headers"] if header[0] not in _FRAMING]
            headers.append((b"content-length", b"%d" % body.tell()))
            request = {**scope, "headers": headers, tracing.SCOPE_KEY: trace}
            credential = tenants.fingerprint(scope["path"], given)
            await respond(partial(_ask, request, body, credential), receive, send)
    except Refusal as refusal:
        await _refuse(refusal, scope, trace, send)
    except bodies.ClientLeft:
        pass


async def _ask(
    request: Message, body: IO[bytes], credential: bytes, hold: waiting.Hold, send: Send
) -> None:
    async def replay() -> Message:
        body.seek(0)
        return {"type": "http.request", "body": body.read(), "more_body": False}

    request, trace = {**request, waiting.SCOPE_KEY: hold}, request[tracing.SCOPE_KEY]
    if probe := _probes.get(request["path"]):
        await probe(request, replay, send)
        return
    tenant = tenants.guess(credential)
    try:
        async with _gate.turn(tenant) as trace.gives_way:
            # A task must not be claimed for a client that is no longer there to hear of it.
            if not hold.is_abandoned():
                await _django(request, replay, send)
    except Refusal as refusal:
        trace.workspace_id = tenant if isinstance(tenant, UUID) else None
        await _refuse(refusal, request, trace, send)
    tenants.learn(credential, trace.workspace_id)
    if trace.workspace_id:
        _gate.notice(trace.workspace_id)


async def _refuse(refusal: Refusal, scope: Message, trace: Trace, send: Send) -> None:
    report(trace, scope["method"], refusal.status)
    body = dump_json(refusal.body()).encode()
    named = {"Content-Type": "application/json", "Content-Length": len(body)}
    named |= {"X-Trace-Id": trace.id, **refusal.headers()}
    headers = [(name.lower().encode(), str(value).encode()) for name, value in named.items()]
    await send({"type": "http.response.start", "status": refusal.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
