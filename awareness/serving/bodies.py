"""Read a body before Django is asked: a slow sender holds no thread, and a chunked one a length."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

from awareness.core import limits
from awareness.core.errors import TimedOut, TooLarge, Unavailable
from awareness.serving.live import Receive

READ_SECONDS = 120
# A larger body waits for its turn on disk.
IN_MEMORY_BYTES = 256 * 1024
# Nobody has been authenticated yet, so without this anyone could fill that disk.
ALL_BODIES_BYTES = 2**30

_held_bytes = 0


class ClientLeft(Exception):
    pass


@asynccontextmanager
async def received(receive: Receive, declared: int) -> AsyncIterator[IO[bytes]]:
    """Yields the body, positioned at its end."""
    global _held_bytes
    size, more = 0, True
    _require_room(declared)
    with SpooledTemporaryFile(IN_MEMORY_BYTES) as body:
        try:
            async with asyncio.timeout(READ_SECONDS) as reading:
                while more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientLeft
                    written, more = (
                        body.write(message.get("body", b"")),
                        message.get("more_body", False),
                    )
                    size += written
                    _held_bytes += written
                    _require_room(size)
            yield body
        except TimeoutError:
            if reading.expired():
                raise TimedOut(f"body: not whole after {READ_SECONDS} s. Send it again.") from None
            raise
        finally:
            _held_bytes -= size


def _require_room(size: int) -> None:
    if size > limits.REQUEST_BYTES:
        raise TooLarge(
            f"body: larger than {limits.REQUEST_BYTES // 2**20} MiB. "
            "Split it into several requests."
        )
    if size > IN_MEMORY_BYTES and _held_bytes > ALL_BODIES_BYTES:
        raise Unavailable("Too many large requests are waiting. Try again.", retry_after=5)
