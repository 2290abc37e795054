"""The ASGI application: Django's WSGI handler on a thread pool, behind a body reader and a queue.

This costs less than half the CPU of Django's own ASGI handler for each request.
"""

import asyncio
import gc
import os
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import IO

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import resolve

from awareness.core import tracing
from awareness.core.errors import Refusal
from awareness.core.middleware import PROBES, report
from awareness.core.tracing import Trace
from awareness.protocol import waiting
from awareness.serving import bodies, tenants
from awareness.serving.admission import Gate, Place
from awareness.serving.answers import Answer, Message, Receive, Send
from awareness.serving.blocked import until_unblocked
from awareness.serving.live import respond
from awareness.serving.spool import Spool
from awareness.serving.threads import Threads
from memories.embedding import loader

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")
_wsgi = get_wsgi_application()
# Now, so that the first requests wait neither for the model nor for the views to be imported.
loader.warm_up()
resolve("/healthz")
# What has been loaded stays, so the collector need not stop every thread to look through it.
gc.freeze()

_django = Threads(_wsgi, settings.WEB_THREADS)
_gate = Gate(settings.WEB_THREADS)
# A thread for each, so that a busy process answers them, and none of them waits for another.
_probes = {path: Threads(_wsgi, 1) for path in PROBES}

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
            scope = {**scope, "headers": headers, tracing.SCOPE_KEY: trace}
            credential = tenants.fingerprint(scope["path"], given)
            with closing(Spool(send)) as spool:
                await respond(_Request(scope, body, credential, trace, spool).ask, receive, send)
                await spool.drain()
    except Refusal as refusal:
        await _refuse(refusal, scope, trace).send_to(send)
    except bodies.ClientLeft:
        pass


@dataclass
class _Request:
    scope: Message
    body: IO[bytes]
    credential: bytes
    trace: Trace
    spool: Spool

    async def ask(self, hold: waiting.Hold) -> Answer | None:
        self.scope[waiting.SCOPE_KEY] = hold
        if probe := _probes.get(self.scope["path"]):
            return await probe.answer(self.scope, self.body, self.spool)
        try:
            return await until_unblocked(partial(self._through_the_gate, hold), self.trace)
        except Refusal as refusal:
            if self.spool.has_begun:
                raise ConnectionAbortedError("A download was cut off.") from refusal
            self.trace.workspace_id = tenants.workspace_of(self.credential)
            return _refuse(refusal, self.scope, self.trace)

    async def _through_the_gate(self, hold: waiting.Hold) -> Answer | None:
        async with _gate.place(tenants.workspace_of(self.credential)) as place:
            # A task must not be claimed for a client that is no longer there to hear of it.
            if hold.is_abandoned():
                return None
            self.trace.attempt_began = time.monotonic()
            self.trace.next_turn = partial(_next_turn, place, asyncio.get_running_loop())
            answer = await _django.answer(self.scope, self.body, self.spool)
        tenants.learn(self.credential, self.trace.workspace_id)
        return answer


def _next_turn(place: Place, loop: asyncio.AbstractEventLoop) -> None:
    """Called on the request's own thread."""
    if _gate.has_neighbours(place.account.name):
        asyncio.run_coroutine_threadsafe(_gate.next_turn(place), loop).result()


def _refuse(refusal: Refusal, scope: Message, trace: Trace) -> Answer:
    report(trace, scope["method"], refusal.status)
    return Answer.refusing(refusal, trace.id)
