"""The ASGI application: Django's WSGI handler on a thread pool, behind a body reader.

This costs less than half the CPU of Django's own ASGI handler for each request.
"""

import os
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

from awareness.core import limits
from awareness.core.cleaning import dump_json
from awareness.core.errors import TooLarge
from awareness.live import Message, Receive, Send, respond
from awareness.protocol.holding import SCOPE_KEY, Hold
from memories.embedding import loader

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")
_wsgi: Any = get_wsgi_application()
# Now, so that the first requests neither wait for the model nor go without it.
loader.warm_up()
_django: Any = WSGIMiddleware(_wsgi, workers=settings.WEB_THREADS)

_TOO_LARGE = TooLarge(
    f"body: larger than {limits.REQUEST_BYTES // 2**20} MiB. Split it into several requests."
)


async def application(scope: Message, receive: Receive, send: Send) -> None:
    """Read the body first: a slow sender then holds no thread, and a chunked one has a length."""
    if scope["type"] != "http":
        return
    if int(dict(scope["headers"]).get(b"content-length", 0)) > limits.REQUEST_BYTES:
        await _refuse(send)
        return
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            return
        body += message.get("body", b"")
        if len(body) > limits.REQUEST_BYTES:
            await _refuse(send)
            return
        if not message.get("more_body"):
            break

    async def replay() -> Message:
        return {"type": "http.request", "body": bytes(body), "more_body": False}

    framing = (b"content-length", b"transfer-encoding")
    headers = [header for header in scope["headers"] if header[0] not in framing]
    headers.append((b"content-length", b"%d" % len(body)))

    async def ask(hold: Hold, reply: Send) -> None:
        await _django({**scope, "headers": headers, SCOPE_KEY: hold}, replay, reply)

    await respond(ask, receive, send)


async def _refuse(send: Send) -> None:
    body = dump_json(_TOO_LARGE.body()).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": _TOO_LARGE.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
