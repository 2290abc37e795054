"""One project's folder of hook state, which only its owner can enter.

notes/          a file for each event of a host, until the sender has read the transcript
outbox/         a file for each batch of records, until the server has it
refused/        records that the server will never take, kept for a person to look at
conversations/  how far each has been read, what it was told or missed, and when capture was off
health/         what `awareness status` shows
"""

import json
import os
import time
import zlib
from pathlib import Path
from typing import Any

from awareness.runtime.errors import CommandError
from awareness.runtime.private_files import read_object, write_private

# Begins the name of a conversation that `install` makes up, to try a hook.
TRIAL = "awareness-trial-"


class Spool:
    def __init__(self, data: Path, root: Path) -> None:
        self.data, self.root = data, root
        self.path = data / "hooks" / _file_name(str(root))

    def add(self, queue: str, host: str, value: dict[str, Any], *, sync: bool = True) -> None:
        name = f"{time.time_ns():020}-{os.getpid()}.{host}.json"
        self.write(self.path / queue / name, value, sync=sync)

    def waiting(self, queue: str, host: str = "") -> list[Path]:
        """The oldest first."""
        ending = f".{host}.json" if host else ".json"
        return [self.path / queue / x for x in sorted(self._names(queue)) if x.endswith(ending)]

    def is_behind(self) -> bool:
        # In this order, since a note is removed only once its batch is there.
        return any(x.endswith(".json") for queue in ("notes", "outbox") for x in self._names(queue))

    def conversation(self, host: str, session: str, side: str) -> Path:
        """Hooks write the `told` side and the sender the `read` side, so they share no lock."""
        return self.path / "conversations" / f"{host}.{_file_name(session)}.{side}"

    def mark(self, host: str, what: str, session: str = "", **details: Any) -> None:
        """Note the latest capture, injection or error."""
        if what == "error" or not session.startswith(TRIAL):
            entry = {"at": time.time(), **details}
            self.write(self.path / "health" / f"{host}.{what}", entry, sync=False)

    def marked(self, host: str, what: str) -> dict[str, Any]:
        return self.read(self.path / "health" / f"{host}.{what}")

    def read(self, path: Path) -> dict[str, Any]:
        """A file that a power cut damaged counts as empty."""
        try:
            return read_object(path)
        except CommandError:
            return {}

    def write(self, path: Path, value: dict[str, Any], *, sync: bool = True) -> None:
        self.make_folder(path.parent)
        write_private(path, json.dumps(value), sync=sync)

    def make_folder(self, folder: Path) -> None:
        for each in () if folder.exists() else (self.path.parent, self.path, folder):
            each.mkdir(mode=0o700, exist_ok=True)

    def _names(self, queue: str) -> list[str]:
        # Not as paths: after a long outage there are thousands, and a hook looks at them twice.
        return os.listdir(self.path / queue) if (self.path / queue).exists() else []  # noqa: PTH208


def _file_name(text: str) -> str:
    # Two checksums, because hashlib takes milliseconds to load.
    data = text.encode(errors="backslashreplace")
    readable = "".join(x for x in text.rpartition("/")[2][:40] if x.isascii() and x.isalnum())
    return f"{readable}-{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
