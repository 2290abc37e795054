"""Own a data folder and the processes that serve it."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, Self

import psutil

from awareness.runtime import ledger
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.locks import try_lock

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
    # The child is restarted if this goes, as when the system cleans /tmp.
    socket: Path | None = None
    has_listened: bool = False
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0.0
    pause: float = 0.0
    restart_at: float | None = None


class Supervisor:
    """A context manager: entering takes the folder's lock, and leaving stops every child."""

    def __init__(self, data: DataFolder) -> None:
        self.data = data
        self.children: list[Child] = []
        self._ledger_is_stale = False

    def __enter__(self) -> Self:
        self._lock = self.data.open_lock("lock")
        self._lock.seek(0)
        if not try_lock(self._lock):
            with self._lock:
                raise FolderInUse(self.data, self._lock.read())
        # The number only serves a message, and a full disk may have no room for it.
        with contextlib.suppress(OSError):
            self._lock.truncate(0)
            os.write(self._lock.fileno(), b"%d" % os.getpid())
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
        try:
            self._spawn(child)
        except OSError as error:
            raise CommandError(f"Could not start {child.name}: {error}.") from None

    def wait_until(
        self,
        ready: Callable[[], bool],
        what: str,
        *,
        seconds: float = 120,
        cause: Callable[[], str] | None = None,
    ) -> None:
        """Wait during start-up, when a child that exits will not do better a second time."""
        deadline = time.monotonic() + seconds
        while not ready():
            for child in self.children:
                if child.process and child.process.poll() is not None:
                    raise CommandError(f"{child.name} stopped while starting. {_last_words(child)}")
            if time.monotonic() > deadline:
                why = cause() if cause else _last_words(self.children[-1])
                raise CommandError(f"{what} was not ready after {seconds:.0f} s. {why}")
            time.sleep(0.05)

    def keep_running(self) -> NoReturn:
        """Restart children that die, until a signal handler raises."""
        while True:
            for child in self.children:
                self._revive(child)
            if self._ledger_is_stale:
                self._write_ledger()
            time.sleep(0.2)

    def _revive(self, child: Child) -> None:
        assert child.process
        now = time.monotonic()
        if child.restart_at is None:
            if (status := child.process.poll()) is not None:
                _tell(f"{child.name} stopped with status {status}; restarting it.")
                _plan_restart(child)
            elif _has_lost_socket(child):
                _tell(f"{child.name} has lost its socket {child.socket}; restarting it.")
                _stop([entry for name, entry in self._entries().items() if name == child.name])
                child.process.wait()
                _plan_restart(child)
        elif now >= child.restart_at:
            try:
                self._spawn(child)
            except (OSError, CommandError) as error:
                # A full disk or a lack of memory may pass, and the others can serve meanwhile.
                _tell(f"Could not start {child.name}, and will try again: {error}")
                _plan_restart(child)

    def _spawn(self, child: Child) -> None:
        child.started_at, child.has_listened = time.monotonic(), False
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
        child.restart_at = None
        self._write_ledger()

    def _write_ledger(self) -> None:
        self._ledger_is_stale = True
        with contextlib.suppress(OSError):
            ledger.write(self.data, self._entries())
            self._ledger_is_stale = False

    def _entries(self) -> dict[str, ledger.Entry]:
        entries = {}
        for child in self.children:
            # Until it is waited for, a child keeps its number.
            if child.process and child.process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    process = psutil.Process(child.process.pid)
                    entries[child.name] = ledger.Entry(process, child.stop_signal, child.backing)
        return entries


def _last_words(child: Child) -> str:
    if not child.log:
        return "See the lines above."
    with contextlib.suppress(OSError, IndexError), child.log.open("rb") as log:
        log.seek(max(0, child.log.stat().st_size - 2000))
        lines = log.read().decode(errors="replace").strip().splitlines()
        # Postgres follows its complaint with a line that says only that it has shut down.
        complaints = [line for line in lines[-3:] if "FATAL" in line or "PANIC" in line]
        return f"Its log, {child.log}, says: {(complaints or lines)[-1]}"
    return f"See {child.log}."


def _tell(text: str) -> None:
    # The terminal may have gone, or the log's disk be full.
    with contextlib.suppress(OSError):
        os.write(2, os.fsencode(f"{text}\n"))


def _plan_restart(child: Child) -> None:
    now = time.monotonic()
    crash_loop = now - child.started_at < 10
    child.pause = min(child.pause * 2 + 0.25, 10) if crash_loop else 0
    child.restart_at = now + child.pause


def _has_lost_socket(child: Child) -> bool:
    if child.socket and os.path.lexists(child.socket):
        child.has_listened = True
        return False
    return child.has_listened


def _stop(entries: Collection[ledger.Entry]) -> None:
    for backing in (False, True):
        stopping = []
        for entry in (entry for entry in entries if entry.backing == backing):
            stopping.append(entry.process)
            with contextlib.suppress(psutil.Error):
                stopping += entry.process.children(recursive=True)
            with contextlib.suppress(psutil.Error):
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
            for process in processes[:]:
                try:
                    process.kill()
                except psutil.Error:
                    # It has gone, or it is not ours to end.
                    processes.remove(process)
        time.sleep(0.05)
