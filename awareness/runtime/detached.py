"""Start the server in the background, and remember how, so that a hook can do it again.

Hooks import this, so it stays light.
"""

import os
import re
import sys
import time
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from awareness.runtime import server_lock
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.server_lock import ServerLock

if TYPE_CHECKING:
    from subprocess import Popen

FIRST_PAUSE_SECONDS = 15
LONGEST_PAUSE_SECONDS = 600
_LOG_BYTES = 5 * 2**20
_PLAN = "detached.json"
_ATTEMPTS = "attempts.json"
# What the server and its libraries read. A shell holds many secrets that are not ours to store.
_SETTINGS = (
    r"(?!AWARENESS_(API_KEY|BASE_URL|MEMORY_ID)$)"
    r"((AWARENESS|DJANGO|CELERY|HF|RATTLER|XDG|SSL|LC|LD|DYLD)_\w+|(PYTHON|PG)\w+"
    r"|\w+_CA_BUNDLE|(?i:(http|https|all|no)_proxy)|PATH|HOME|USER|LOGNAME|LANG|TZ|TMPDIR)"
)


@dataclass(frozen=True)
class Plan:
    """All that a start depends on."""

    data_folder: str
    python: str
    working_folder: str
    host: str
    port: int
    local: bool
    environment: dict[str, str]


def plan_here(data: DataFolder, host: str, port: int, *, local: bool) -> Plan:
    kept = {name: value for name, value in os.environ.items() if re.fullmatch(_SETTINGS, name)}
    return Plan(str(data.path), sys.executable, str(Path.cwd()), host, port, local, kept)


def saved_plan(data: DataFolder) -> Plan | None:
    with suppress(TypeError, CommandError):
        plan = Plan(**data.read(_PLAN))
        # A copy of the folder must not take its original's port.
        if Path(plan.data_folder).resolve() == data.path.resolve():
            return plan
    return None


def save_plan(data: DataFolder, plan: Plan | None) -> None:
    if plan:
        data.write(_PLAN, asdict(plan))
    else:
        (data.path / _PLAN).unlink(missing_ok=True)


def note_ready(data: DataFolder) -> None:
    (data.path / _ATTEMPTS).unlink(missing_ok=True)


def revive(data: DataFolder) -> bool:
    """Start a detached server that has ended by other means than `down`. Never waits or raises.

    Returns whether such a server is now running or starting.
    """
    if not saved_plan(data):
        return False
    try:
        with server_lock.turn(data, seconds=0.5):
            # Again, since `down` may have had its turn meanwhile.
            if not (plan := saved_plan(data)):
                return False
            if not isinstance(lock := server_lock.take(data), ServerLock):
                return True
            with closing(lock):
                if due := _count_attempt(data):
                    launch(plan, lock)
                return due
    except (OSError, CommandError):
        return False


def _count_attempt(data: DataFolder) -> bool:
    """False if the last start never got ready, and was too recent."""
    pause = FIRST_PAUSE_SECONDS
    with suppress(CommandError, KeyError, TypeError):
        last = data.read(_ATTEMPTS)
        # A clock that was set back must not stretch the pause.
        if abs(time.time() - last["at"]) < last["pause"]:
            return False
        pause = min(2 * last["pause"], LONGEST_PAUSE_SECONDS)
    data.write(_ATTEMPTS, {"at": time.time(), "pause": pause})
    return True


def open_log(data: DataFolder) -> int:
    path = data.log("server")
    with suppress(FileNotFoundError):
        if path.stat().st_size > _LOG_BYTES:
            path.replace(data.log("server.old"))
    return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)


def launch(plan: Plan, lock: ServerLock, *, greeting_pipe: int | None = None) -> "Popen[bytes]":
    """Hand the lock to a new server, which runs the saved plan."""
    import subprocess

    data = lock.data
    # An upgrade may have removed the one, and the user the other.
    python = plan.python if Path(plan.python).exists() else sys.executable
    folder = plan.working_folder if Path(plan.working_folder).is_dir() else data.path
    descriptors = [lock.descriptor] + ([] if greeting_pipe is None else [greeting_pipe])
    program = str(Path(sys.argv[0]).absolute()) if greeting_pipe is not None else "awareness"
    with os.fdopen(open_log(data), "ab") as log:
        process = subprocess.Popen(
            [python, "-P", "-m", "awareness.cli.detached_server", program, *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=folder,
            env=plan.environment | {"AWARENESS_DATA_DIR": str(data.path)},
            pass_fds=descriptors,
            start_new_session=True,
        )
    lock.announce(process.pid)
    return process
