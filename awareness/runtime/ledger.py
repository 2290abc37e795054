"""The list of a supervisor's children, by which the next one stops what a killed one left."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.server_lock import folder_identity

_FILE = "children.json"
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class Entry:
    process: psutil.Process
    stop_signal: int
    backing: bool


def write(data: DataFolder, entries: dict[str, Entry]) -> None:
    rows = {
        name: {
            "pid": entry.process.pid,
            "identity": _identity(entry.process, data),
            "signal": entry.stop_signal,
            "backing": entry.backing,
        }
        for name, entry in entries.items()
    }
    data.write(_FILE, rows)


def left_behind(data: DataFolder) -> list[Entry]:
    entries = []
    # A crash may have damaged the file, and that is no reason not to start.
    with suppress(CommandError):
        for row in data.read(_FILE).values():
            with suppress(psutil.Error, KeyError, TypeError, ValueError):
                process = psutil.Process(row["pid"])
                if row["identity"] == _identity(process, data):
                    entries.append(Entry(process, row["signal"], row["backing"]))
    return entries


def clear(data: DataFolder) -> None:
    with suppress(OSError):
        (data.path / _FILE).unlink()


def _identity(process: psutil.Process, data: DataFolder) -> str:
    """It differs for a stranger with the same number, and in a copy of the folder.

    psutil hashes the number with a start time that, unlike `create_time`, stays when the clock
    is set. On Linux that time counts from the boot.
    """
    boot = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else ""
    return f"{boot}:{folder_identity(data)}:{hash(process)}"
