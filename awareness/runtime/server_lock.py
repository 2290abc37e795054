"""Tell whether a data folder has a server, and which process that is.

The folder's own lock cannot tell, since a backup holds that one too.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.locks import try_lock

_LOCK = "server.lock"
_TURN = "start.lock"


@dataclass(frozen=True)
class Holder:
    pid: int | None
    # Empty while it starts or stops.
    url: str


def folder_identity(data: DataFolder) -> str:
    """A copy has another, and a renamed folder keeps it. It may change at a reboot."""
    found = data.path.stat()
    return f"{found.st_dev}:{found.st_ino}"


@contextmanager
def turn(data: DataFolder, *, seconds: float = 30) -> Iterator[None]:
    """Held for a moment around `take`, so that one who only looks is not seen as a server."""
    deadline = time.monotonic() + seconds
    with data.open_lock(_TURN) as file:
        while not try_lock(file):
            if time.monotonic() > deadline:
                raise CommandError(f"Another process is stuck holding {file.name}. End it.")
            time.sleep(0.002)
        yield


class ServerLock:
    """It passes to a child with its descriptor, so it is held from before a server's first line."""

    def __init__(self, data: DataFolder, descriptor: int) -> None:
        self.data, self.descriptor = data, descriptor

    def announce(self, pid: int, url: str = "") -> None:
        note = json.dumps({"pid": pid, "url": url, "folder": folder_identity(self.data)})
        # In place and at one length, which needs no new room on a full disk.
        os.pwrite(self.descriptor, note.encode().ljust(512), 0)

    def close(self) -> None:
        os.close(self.descriptor)


def take(data: DataFolder) -> ServerLock | Holder:
    """The lock, or who has it. Call it within a `turn`."""
    try:
        descriptor = os.open(data.path / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise data.unusable(error) from None
    if try_lock(descriptor):
        return ServerLock(data, descriptor)
    with os.fdopen(descriptor) as file, suppress(ValueError, KeyError):
        note = json.load(file)
        # A copy made of hard links shares this file with its original.
        if note["folder"] != folder_identity(data):
            raise CommandError(f"{data.path} shares its files with another folder's server.")
        return Holder(note["pid"], note["url"])
    return Holder(None, "")
