"""Long polls and streams: keep a client waiting on the event loop, and ask its view again."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

from awareness.core import metrics, shutdown
from awareness.protocol.waiting import Hold
from awareness.serving.spool import Spool
from squads.board.watching import Watch, Watcher

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Ask = Callable[[Hold, Send], Awaitable[None]]

# Proxies drop a connection that is silent for a minute.
HEARTBEAT_SECONDS = 15
# Clients reconnect, which spreads them over the processes that there are by then.
STREAM_SECONDS = 3600

_watcher = cache(Watcher)


async def respond(ask: Ask, receive: Receive, send: Send) -> None:
    hold, answer = await _ask(ask, Hold(), send)
    if hold.watch is None:
        return
    # The body has been read, so all that can arrive is word that the client has left.
    left = asyncio.ensure_future(receive())
    try:
        with metrics.HELD.track_inprogress():
            await (_long_poll if hold.seconds else _stream)(ask, send, left, hold, answer)
    finally:
        left.cancel()


async def _long_poll(
    ask: Ask, send: Send, left: asyncio.Future[Any], hold: Hold, answer: list[Message]
) -> None:
    deadline = time.monotonic() + hold.seconds
    while hold.watch and (seconds := deadline - time.monotonic()) > 0:
        if not await _changed(hold.watch, left, seconds) or _over(left):
            break
        hold, answer = await _ask(ask, Hold(hold.watch, left.done), send)
    for message in answer:
        await send(message)


async def _stream(
    ask: Ask, send: Send, left: asyncio.Future[Any], hold: Hold, answer: list[Message]
) -> None:
    headers = [each for each in answer[0]["headers"] if each[0] != b"content-length"]
    await send({**answer[0], "headers": headers})
    deadline = time.monotonic() + STREAM_SECONDS
    while hold.watch:
        part = b"".join(message["body"] for message in answer[1:])
        await send({"type": "http.response.body", "body": part, "more_body": True})
        await _changed(hold.watch, left, HEARTBEAT_SECONDS)
        if _over(left) or time.monotonic() > deadline:
            break
        # A refusal ends the stream. The client reads it when it reconnects.
        hold, answer = await _ask(ask, Hold(hold.watch, left.done), None)
    await send({"type": "http.response.body"})


async def _ask(ask: Ask, hold: Hold, send: Send | None) -> tuple[Hold, list[Message]]:
    """A final answer goes to `send`, once the view is done. Any other is returned."""
    kept: list[Message] = []
    spools: list[Spool] = []

    async def relay(message: Message) -> None:
        if message["type"] == "http.response.start" and message["status"] != 200:
            hold.watch = None
        if spools:
            spools[0].add(message)
        elif send and hold.spool:
            spools.append(Spool(message, send))
        else:
            # Not sent yet, or a slow reader would keep its turn at the gate.
            kept.append(message)

    try:
        await ask(hold, relay)
        for spool in spools:
            await spool.sending
    finally:
        # If the view failed half-way, the client must see the download cut off.
        for spool in spools:
            spool.sending.cancel()
    if send and not hold.watch:
        for message in kept:
            await send(message)
        kept.clear()
    return hold, kept


async def _changed(watch: Watch, left: asyncio.Future[Any], seconds: float) -> bool:
    change = _watcher().changed(watch)
    try:
        await asyncio.wait([change, left], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        return change.done()
    finally:
        change.cancel()


def _over(left: asyncio.Future[Any]) -> bool:
    return left.done() or shutdown.begun.is_set()
