"""Long polls and streams: keep a client waiting on the event loop, and ask its view again."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import cache
from typing import Any

from django.db import connection

from awareness.core import metrics, shutdown
from awareness.protocol.waiting import Hold
from awareness.serving.answers import Answer, Receive, Send
from squads.board.watching import Watch, Watcher

# It gives no answer if the client has left, or if a download is on its way already.
Ask = Callable[[Hold], Awaitable[Answer | None]]

# Proxies drop a connection that is silent for a minute.
HEARTBEAT_SECONDS = 15
# Clients reconnect, which spreads them over the processes that there are by then.
STREAM_SECONDS = 3600

_watcher = cache(Watcher)


async def respond(ask: Ask, receive: Receive, send: Send) -> None:
    hold = Hold()
    if (answer := await ask(hold)) is None:
        return
    if not (_watch(hold, answer) or hold.undo):
        await answer.send_to(send)
        return
    # The body has been read, so all that can arrive is word that the client has left.
    left = asyncio.ensure_future(receive())
    try:
        if not _watch(hold, answer):
            await _deliver(send, left, hold, answer)
            return
        with metrics.HELD.track_inprogress():
            await (_long_poll if hold.seconds else _stream)(ask, send, left, hold, answer)
    finally:
        left.cancel()


async def _long_poll(
    ask: Ask, send: Send, left: asyncio.Future[Any], hold: Hold, answer: Answer
) -> None:
    deadline = time.monotonic() + hold.seconds
    while (watch := _watch(hold, answer)) and (seconds := deadline - time.monotonic()) > 0:
        if not await _changed(watch, left, seconds) or _over(left):
            break
        hold = Hold(watch, left.done)
        answer = await ask(hold) or answer
    await _deliver(send, left, hold, answer)


async def _deliver(send: Send, left: asyncio.Future[Any], hold: Hold, answer: Answer) -> None:
    # Word that the client has left takes one turn of the loop to be read.
    await asyncio.sleep(0)
    if left.done() and hold.undo:
        # Outside the request's context, so that it waits for a lock as long as it takes.
        await asyncio.get_running_loop().run_in_executor(None, _take_back, hold)
    await answer.send_to(send)


def _take_back(hold: Hold) -> None:
    with closing(connection):
        for undo in hold.undo:
            undo()


async def _stream(
    ask: Ask, send: Send, left: asyncio.Future[Any], hold: Hold, answer: Answer
) -> None:
    answer.headers = [each for each in answer.headers if each[0] != b"content-length"]
    await send(answer.head)
    deadline = time.monotonic() + STREAM_SECONDS
    # A refusal ends the stream. The client reads it when it reconnects.
    while watch := _watch(hold, answer):
        await send({"type": "http.response.body", "body": answer.body, "more_body": True})
        await _changed(watch, left, HEARTBEAT_SECONDS)
        if _over(left) or time.monotonic() > deadline:
            break
        hold = Hold(watch, left.done)
        answer = await ask(hold) or answer
    await send({"type": "http.response.body"})


def _watch(hold: Hold, answer: Answer) -> Watch | None:
    """What the client is to be kept waiting for, if anything."""
    return hold.watch if answer.status == 200 else None


async def _changed(watch: Watch, left: asyncio.Future[Any], seconds: float) -> bool:
    change = _watcher().changed(watch)
    try:
        await asyncio.wait([change, left], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        return change.done()
    finally:
        change.cancel()


def _over(left: asyncio.Future[Any]) -> bool:
    return left.done() or shutdown.begun.is_set()
