"""Let a view finish a download at its own speed, while its client reads at another.

Without this, a slow client would hold the view's thread and its database snapshot.
"""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import Iterable
from typing import IO

from awareness.core.errors import TemporaryFolderFull
from awareness.serving.answers import Message, Send

_PIECE_BYTES = 2**16
# Until there is this much nothing is sent, so a disk that is full can still be reported.
HELD_BACK_BYTES = 2**20


class Spool:
    def __init__(self, send: Send) -> None:
        self._send, self._loop = send, asyncio.get_running_loop()
        self._file: IO[bytes] | None = None
        self._sending: asyncio.Task[None] | None = None
        self._grown, self._is_whole = asyncio.Event(), False

    @property
    def has_begun(self) -> bool:
        return self._sending is not None

    def fill(self, head: Message, pieces: Iterable[bytes]) -> None:
        """This alone is called on the view's thread."""
        try:
            file = self._file = tempfile.TemporaryFile()  # noqa: SIM115
            for piece in pieces:
                file.write(piece)
                file.flush()
                if file.tell() >= HELD_BACK_BYTES:
                    self._loop.call_soon_threadsafe(self._send_more, head, file, False)
        except OSError as error:
            raise TemporaryFolderFull from error
        self._loop.call_soon_threadsafe(self._send_more, head, file, True)

    async def drain(self) -> None:
        if self._sending:
            await self._sending

    def close(self) -> None:
        """If the view failed half-way, the client must see the download cut off."""
        if self._sending:
            self._sending.cancel()
        if self._file:
            # It tries once more to write what there was no room for.
            with contextlib.suppress(OSError):
                self._file.close()

    def _send_more(self, head: Message, file: IO[bytes], is_whole: bool) -> None:
        self._sending = self._sending or asyncio.create_task(self._send_all(head, file))
        self._is_whole = is_whole
        self._grown.set()

    async def _send_all(self, head: Message, file: IO[bytes]) -> None:
        await self._send(head)
        sent = 0
        while True:
            self._grown.clear()
            if piece := os.pread(file.fileno(), _PIECE_BYTES, sent):
                sent += len(piece)
                await self._send({"type": "http.response.body", "body": piece, "more_body": True})
            elif self._is_whole:
                break
            else:
                await self._grown.wait()
        await self._send({"type": "http.response.body"})
