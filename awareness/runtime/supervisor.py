"""Own a data folder and the processes that serve it."""

import contextlib
import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import psutil

from awareness.runtime import ledger
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

STOP_SECONDS = 15
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


class FolderInUse(CommandError):
    def __init__(self, data: DataFolder, holder: str) -> None:
        super().__init__(
            f"Awareness is already running on {data.path} (process {holder}). "
            "Stop it, or set AWARENESS_DATA_DIR to another folder."
        )
        self.holder = holder


@dataclass
class Child:
    name: str
    command: Sequence[str]
    options: dict[str, Any] = field(default_factory=dict)
    # Where its output goes, if not to the terminal.
    log: Path | None = None
    stop_signal: signal.Signals = signal.SIGTERM
    # Others depend on it, so it is stopped after them.
    backing: bool = False
    before_start: Callable[[], None] = lambda: None
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0.0
    pause: float = 0.0
    restart_at: float | None = None


class Supervisor:
    """A context manager: entering takes the folder's lock, and leaving stops every child."""

    def __init__(self, data: DataFolder) -> None:
        self.data = data
        self.children: list[Child] = []

    def __enter__(self) -> Self:
        self._lock = self.data.open_lock("lock")
        self._lock.seek(0)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with self._lock:
                raise FolderInUse(self.data, self._lock.read()) from None
        self._lock.truncate()
        print(os.getpid(), end="", file=self._lock, flush=True)
        _stop(ledger.left_behind(self.data))
        ledger.clear(self.data)
        return self

    def __exit__(self, *exception: object) -> None:
        _stop(self._entries().values())
        for child in self.children:
            if child.process:
                # It has ended by now, unless psutil could not see it.
                child.process.kill()
                child.process.wait()
        ledger.clear(self.data)
        self._lock.close()

    def start(self, child: Child) -> None:
        self.children.append(child)
        self._spawn(child)

    def wait_until(self, ready: Callable[[], bool], what: str, *, seconds: float = 120) -> None:
        """Wait during start-up, when a child that exits will not do better a second time."""
        deadline = time.monotonic() + seconds
        while not ready():
            for child in self.children:
                if child.process and child.process.poll() is not None:
                    log = child.log or "the lines above"
                    raise CommandError(f"{child.name} stopped while starting. See {log}.")
            if time.monotonic() > deadline:
                raise CommandError(f"{what} was not ready after {seconds:.0f} s.")
            time.sleep(0.05)

    def keep_running(self) -> None:
        """Restart children that die, until a signal handler raises."""
        while True:
            for child in self.children:
                self._revive(child)
            time.sleep(0.2)

    def _revive(self, child: Child) -> None:
        assert child.process
        now = time.monotonic()
        if child.restart_at is None and (status := child.process.poll()) is not None:
            crash_loop = now - child.started_at < 10
            child.pause = min(child.pause * 2 + 0.25, 10) if crash_loop else 0
            child.restart_at = now + child.pause
            print(f"{child.name} stopped with status {status}; restarting it.", file=sys.stderr)
        if child.restart_at is not None and now >= child.restart_at:
            self._spawn(child)

    def _spawn(self, child: Child) -> None:
        child.before_start()
        stop_with_parent = _prctl and partial(_prctl, _PR_SET_PDEATHSIG, child.stop_signal)
        with child.log.open("a") if child.log else contextlib.nullcontext(2) as output:
            child.process = subprocess.Popen(
                child.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # Ctrl-C must reach the supervisor alone, which stops the children in order.
                process_group=0,
                preexec_fn=stop_with_parent,
                **child.options,
            )
        child.started_at, child.restart_at = time.monotonic(), None
        ledger.write(self.data, self._entries())

    def _entries(self) -> dict[str, ledger.Entry]:
        entries = {}
        for child in self.children:
            # Until it is waited for, a child keeps its number.
            if child.process and child.process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    process = psutil.Process(child.process.pid)
                    entries[child.name] = ledger.Entry(process, child.stop_signal, child.backing)
        return entries


def _stop(entries: Collection[ledger.Entry]) -> None:
    for backing in (False, True):
        stopping = []
        for entry in (entry for entry in entries if entry.backing == backing):
            with contextlib.suppress(psutil.Error):
                stopping += [entry.process, *entry.process.children(recursive=True)]
                entry.process.send_signal(entry.stop_signal)
        _wait_then_kill(stopping)


def is_alive(process: psutil.Process) -> bool:
    # In a container with no init, an orphan stays a zombie for good.
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _wait_then_kill(processes: list[psutil.Process]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    while processes := [process for process in processes if is_alive(process)]:
        if time.monotonic() > deadline:
            for process in processes:
                with contextlib.suppress(psutil.Error):
                    process.kill()
        time.sleep(0.05)
