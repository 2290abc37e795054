"""Read a body before Django is asked: a slow sender holds no thread, and a chunked one a length."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from awareness.core import limits
from awareness.core.errors import TemporaryFolderFull, TimedOut, TooLarge, Unavailable
from awareness.serving.answers import Receive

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
    body = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
    try:
        try:
            async with asyncio.timeout(READ_SECONDS):
                while more:
                    message = await receive()
                    if message["type"] == "http.disconnect":
                        raise ClientLeft
                    written = body.write(message.get("body", b""))
                    more = message.get("more_body", False)
                    size += written
                    _held_bytes += written
                    _require_room(size)
            body.flush()
        except TimeoutError:
            raise TimedOut(f"body: not whole after {READ_SECONDS} s. Send it again.") from None
        except OSError as error:
            raise TemporaryFolderFull from error
        yield body
    finally:
        _held_bytes -= size
        # It tries once more to write what there was no room for.
        with suppress(OSError):
            body.close()


def _require_room(size: int) -> None:
    if size > limits.REQUEST_BYTES:
        raise TooLarge(
            f"body: larger than {limits.REQUEST_BYTES // 2**20} MiB. "
            "Split it into several requests."
        )
    if size > IN_MEMORY_BYTES and _held_bytes > ALL_BODIES_BYTES:
        raise Unavailable("Too many large requests are waiting. Try again.", retry_after=5)
