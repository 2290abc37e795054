"""Run a task's agent and its check, each in a process group that ends when its turn does."""

import contextlib
import io
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

GRACE_SECONDS = 5
_LONGEST_LINE = 2**24
# It is told each group that begins and ends. If we die, its input closes and it kills the last.
_WATCHDOG = 'while read -r now; do group=$now; done; [ -z "$group" ] || kill -s KILL -- "-$group"'

Listener = Callable[[str], None]


@dataclass
class Processes:
    # The time that all of them have together.
    seconds: int
    # Raises if the work must not go on.
    require: Callable[[], None]
    watchdog: IO[bytes]
    _used: float = 0

    @property
    def timed_out(self) -> str:
        return f"Timed out at {self.seconds} s."

    def run(
        self,
        command: Sequence[str],
        folder: Path,
        variables: Mapping[str, str],
        on_output: Listener,
        on_error: Listener | None = None,
        stdin: IO[bytes] | int = subprocess.DEVNULL,
    ) -> int | None:
        """The exit status, or None if the time ran out. With no `on_error`, all is output."""
        self.require()
        began = time.monotonic()
        deadline = began + self.seconds - self._used
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**variables, "PWD": str(folder)},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if on_error else subprocess.STDOUT,
            start_new_session=True,
        )
        self._watch(str(process.pid))
        streams = ((process.stdout, on_output), (process.stderr, on_error))
        readers = [_started(_read, stream, listener) for stream, listener in streams if stream]
        # Waiting with a timeout would poll, and so notice the end late.
        waiter = _started(process.wait)
        try:
            while waiter.is_alive() and time.monotonic() < deadline:
                self.require()
                waiter.join(0.1)
            return process.returncode
        finally:
            self._used += time.monotonic() - began
            # Also after a clean exit: what it left running would work on, unwatched.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGTERM)
                waiter.join(GRACE_SECONDS)
                os.killpg(process.pid, signal.SIGKILL)
            waiter.join()
            self._watch("")
            for reader in readers:
                # Bounded, since a process that left the group may still hold the pipe.
                reader.join(GRACE_SECONDS)

    def _watch(self, group: str) -> None:
        with contextlib.suppress(BrokenPipeError):
            self.watchdog.write(f"{group}\n".encode())


@contextlib.contextmanager
def watched(
    seconds: int, require: Callable[[], None], keeps: Sequence[int] = ()
) -> Iterator[Processes]:
    """`keeps` are files that stay open until the watchdog has done its work."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=keeps,
        start_new_session=True,
    ) as watchdog:
        assert watchdog.stdin
        yield Processes(seconds, require, watchdog.stdin)


def _started(job: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=job, args=arguments, daemon=True)
    thread.start()
    return thread


def _read(stream: IO[bytes], listener: Listener) -> None:
    with io.TextIOWrapper(stream, "utf-8", "replace", newline="") as text:
        while line := text.readline(_LONGEST_LINE):
            listener(line)
