"""Let a view finish a download at its own speed, while its client reads at another.

Without this, a slow client would hold the view's thread and its database snapshot.
"""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable
from typing import Any

_PIECE_BYTES = 2**16


class Spool:
    def __init__(
        self, start: dict[str, Any], send: Callable[[dict[str, Any]], Awaitable[None]]
    ) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._grown, self._is_whole = asyncio.Event(), False
        self.sending = asyncio.create_task(self._send_all(start, send))
        self.sending.add_done_callback(lambda _: self._file.close())

    def add(self, message: dict[str, Any]) -> None:
        if not self._file.closed:
            self._file.write(message.get("body", b""))
        self._is_whole = not message.get("more_body")
        self._grown.set()

    async def _send_all(
        self, start: dict[str, Any], send: Callable[[dict[str, Any]], Awaitable[None]]
    ) -> None:
        await send(start)
        sent = 0
        while True:
            self._grown.clear()
            if piece := os.pread(self._file.fileno(), _PIECE_BYTES, sent):
                sent += len(piece)
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            elif self._is_whole:
                break
            else:
                await self._grown.wait()
        await send({"type": "http.response.body"})
