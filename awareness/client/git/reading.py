"""Put quick questions to git. Hooks import this, and have no time to load `subprocess`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

# Set when we are run from a git hook or alias. They would turn a command on another checkout.
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_QUIET = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_RDWR, 0) for each in (0, 2)]


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _PLACES}


def is_hash(text: str) -> bool:
    """What the server gave must be no option and no expression of git's."""
    return re.fullmatch("[0-9a-f]{7,64}", text) is not None


def read_git(folder: Path, *commands: Sequence[str]) -> list[str | None]:
    """What each printed, or None if it failed. They run side by side."""
    started = [_start(folder, each) for each in commands]
    return [each and _finish(*each) for each in started]


def _start(folder: Path, command: Sequence[str]) -> tuple[int, int] | None:
    # A partial clone would otherwise go to the network.
    variables = environment() | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
    reading, writing = os.pipe()
    try:
        arguments = ["git", "-C", str(folder), "-c", "core.fsmonitor=", *command]
        actions = [*_QUIET, (os.POSIX_SPAWN_DUP2, writing, 1)]
        return os.posix_spawnp("git", arguments, variables, file_actions=actions), reading
    except OSError:
        os.close(reading)
        return None
    finally:
        os.close(writing)


def _finish(process: int, reading: int) -> str | None:
    with os.fdopen(reading, "rb") as output:
        printed = os.fsdecode(output.read())
    return None if os.waitpid(process, 0)[1] else printed.removesuffix("\n")
