"""The ASGI application: Django's WSGI handler on a thread pool, behind a body reader and a queue.

This costs less than half the CPU of Django's own ASGI handler for each request.
"""

import os
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

from awareness.core import limits, tracing
from awareness.core.cleaning import dump_json
from awareness.core.errors import Refusal, TooLarge
from awareness.core.middleware import PROBES, report
from awareness.core.tracing import Trace
from awareness.protocol import holding
from awareness.serving import tenants
from awareness.serving.admission import Gate
from awareness.serving.live import Message, Receive, Send, respond
from memories.embedding import loader

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")
_wsgi: Any = get_wsgi_application()
# Now, so that the first requests neither wait for the model nor go without it.
loader.warm_up()
_django: Any = WSGIMiddleware(_wsgi, workers=settings.WEB_THREADS)
_gate = Gate(settings.WEB_THREADS)
# Apart, so that a busy process still answers them, and a flood of them takes no tenant's thread.
_probes: Any = WSGIMiddleware(_wsgi, workers=1)

# A larger body waits for its turn on disk.
_BODY_BYTES_IN_MEMORY = 256 * 1024
_FRAMING = (b"content-length", b"transfer-encoding")
_TOO_LARGE = (
    f"body: larger than {limits.REQUEST_BYTES // 2**20} MiB. Split it into several requests."
)


async def application(scope: Message, receive: Receive, send: Send) -> None:
    if scope["type"] != "http":
        return
    given = dict(scope["headers"])
    trace = Trace.begin(given.get(b"x-trace-id", b"").decode("latin-1"))
    tracing.current.set(trace)
    credential = tenants.fingerprint(scope["path"], given)

    async def replay() -> Message:
        body.seek(0)
        return {"type": "http.request", "body": body.read(), "more_body": False}

    async def ask(hold: holding.Hold, reply: Send) -> None:
        request = {**scope, "headers": headers, holding.SCOPE_KEY: hold, tracing.SCOPE_KEY: trace}
        if scope["path"] in PROBES:
            await _probes(request, replay, reply)
            return
        try:
            async with _gate.turn(tenants.guess(credential)):
                await _django(request, replay, reply)
        except Refusal as refusal:
            await _refuse(refusal, scope, trace, reply)
        tenants.learn(credential, trace.workspace_id)

    with SpooledTemporaryFile(_BODY_BYTES_IN_MEMORY) as body:
        try:
            if not await _read(receive, int(given.get(b"content-length", 0)), body):
                return
        except TooLarge as refusal:
            await _refuse(refusal, scope, trace, send)
            return
        headers = [header for header in scope["headers"] if header[0] not in _FRAMING]
        headers.append((b"content-length", b"%d" % body.tell()))
        await respond(ask, receive, send)


async def _read(receive: Receive, declared: int, body: IO[bytes]) -> bool:
    """First of all: a slow sender then holds no thread, and a chunked one has a length.

    Returns whether the client is still there.
    """
    message: Message = {"type": "http.request", "more_body": True}
    while max(declared, body.tell()) <= limits.REQUEST_BYTES:
        if not message.get("more_body"):
            return bool(message["type"] != "http.disconnect")
        message = await receive()
        body.write(message.get("body", b""))
    raise TooLarge(_TOO_LARGE)


async def _refuse(refusal: Refusal, scope: Message, trace: Trace, send: Send) -> None:
    report(trace, scope["method"], refusal.status)
    body = dump_json(refusal.body()).encode()
    named = {"Content-Type": "application/json", "Content-Length": len(body)}
    named |= {"X-Trace-Id": trace.id, **refusal.headers()}
    headers = [(name.lower().encode(), str(value).encode()) for name, value in named.items()]
    await send({"type": "http.response.start", "status": refusal.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
