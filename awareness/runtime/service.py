"""The processes that run this project's own code: web servers, a Celery worker and beat."""

import contextlib
import os
import resource
import shutil
import signal
import socket
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import FrameType
from typing import NoReturn

from awareness.runtime.folders import DataFolder
from awareness.runtime.supervisor import Child

# -P keeps the user's project, where the command is often run, off the import path.
_PYTHON = [sys.executable, "-P"]
# Celery warns of root because of pickle, and these workers accept only JSON.
_NO_ROOT_WARNING = "-Wignore:You're running the worker with superuser privileges"
_CELERY = [*_PYTHON, _NO_ROOT_WARNING, "-m", "awareness.runtime.celery_main"]
_CELERY += ["--app=awareness.celery", "--quiet"]
# One process has one copy of the model, and `nice` lets requests go before indexing.
WORKER_COMMAND = ["nice", *_CELERY, "worker", "--pool=threads", "--concurrency=4"]
BEAT_COMMAND = [*_CELERY, "beat"]
# The most that every macOS grants.
_OPEN_FILES = 10240


def handle_signals(
    numbers: Iterable[signal.Signals], handler: Callable[[int, FrameType | None], None]
) -> None:
    for number in numbers:
        # Under nohup, a hang-up is ignored on purpose.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def allow_more_open_files() -> None:
    """macOS gives a process 256, and every connected client takes one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def web_command(listener: socket.socket) -> list[str]:
    return [*_PYTHON, "-m", "awareness.runtime.web", str(listener.fileno())]


def children(listener: socket.socket, web_processes: int, data: DataFolder) -> list[Child]:
    env = web_env = _child_environment()
    if web_processes > 1:
        counts = data.path / "metrics"
        shutil.rmtree(counts, ignore_errors=True)
        counts.mkdir()
        web_env = {**env, "PROMETHEUS_MULTIPROC_DIR": str(counts)}
    web = {"env": web_env, "pass_fds": [listener.fileno()]}
    child = partial(Child, before_start=_leave_deleted_folder)
    return [
        *(child(f"Web server {n + 1}", web_command(listener), web) for n in range(web_processes)),
        child("Worker", WORKER_COMMAND, {"env": env}),
        child("Beat", BEAT_COMMAND, {"env": env}),
    ]


def _leave_deleted_folder() -> None:
    """A server outlives the worktree that it was started in, and Celery needs a working folder."""
    try:
        Path.cwd()
    except OSError:
        os.chdir("/")


def become(command: list[str]) -> NoReturn:
    """Replace this process, so that signals reach the command itself."""
    os.execvpe(command[0], command, _child_environment())


def _child_environment() -> dict[str, str]:
    # Each process does its arithmetic on one core; idle BLAS threads would only spin.
    return {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
