"""`awareness up --detach` and `awareness down`."""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from typing import IO

from awareness.cli.output import own_command, say
from awareness.runtime import detached, listening, server_lock
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.server_lock import ServerLock
from awareness.runtime.supervisor import STOP_SECONDS, FolderInUse, Supervisor

# A server stops its children in two rounds.
_PATIENCE_SECONDS = 2 * STOP_SECONDS + 10


def start(host: str, port: int, *, local: bool) -> None:
    listening.check_host(host, local=local)
    data, waiting = DataFolder.from_environment(), False
    while True:
        with server_lock.turn(data):
            if isinstance(found := server_lock.take(data), ServerLock):
                with closing(found):
                    starting = _Start(found, host, port, local=local)
                break
        if found.url:
            say(f"Awareness is already running at {found.url} (process {found.pid}).")
            say(f"To start it with other settings, first run: {own_command()} down")
            return
        if not waiting:
            say("Waiting for a server that is starting or stopping…", err=True)
        waiting = True
        time.sleep(0.1)
    starting.follow()


class _Start:
    def __init__(self, lock: ServerLock, host: str, port: int, *, local: bool) -> None:
        self.data = data = lock.data
        if not port:
            # Chosen here, so that every later start has the same.
            with listening.listen(host, 0) as probe:
                port = probe.getsockname()[1]
        self.earlier = detached.saved_plan(data)
        self.plan = detached.plan_here(data, host, port, local=local)
        self.greeting, writing_end = os.pipe()
        try:
            self.log = os.fdopen(detached.open_log(data), "rb")
            self.log.seek(0, os.SEEK_END)
            detached.save_plan(data, self.plan)
            self.process = detached.launch(self.plan, lock, greeting_pipe=writing_end)
        except OSError as error:
            raise data.unusable(error) from None
        finally:
            os.close(writing_end)

    def follow(self) -> None:
        """Show the log until the greeting comes, or the server ends."""
        try:
            while not select.select([self.greeting], [], [], 0.1)[0]:
                _show_news(self.log)
            with os.fdopen(self.greeting, "rb") as pipe:
                greeting = pipe.read().decode()
        except KeyboardInterrupt:
            self.process.terminate()
            self._give_up()
            raise
        if not greeting:
            self._give_up()
            raise CommandError(f"Awareness did not start. Its log is {self.data.log('server')}")
        _show_news(self.log)
        say(greeting.rstrip("\n"))

    def _give_up(self) -> None:
        """A start that failed is not one for hooks to repeat."""
        with suppress(OSError), server_lock.turn(self.data):
            if detached.saved_plan(self.data) == self.plan:
                detached.save_plan(self.data, self.earlier)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_PATIENCE_SECONDS)
        _show_news(self.log)


def _show_news(log: IO[bytes]) -> None:
    sys.stderr.buffer.write(log.read())
    sys.stderr.buffer.flush()


def stop() -> None:
    data = DataFolder.from_environment()
    stopped = data.has(".") and _stop_server(data)
    if data.has("lock"):
        try:
            # Entering stops what a killed server left behind.
            with Supervisor(data):
                pass
        except FolderInUse as in_use:
            say(f"Process {in_use.holder} also uses {data.path}, and was left alone.", err=True)
    say("Awareness has stopped." if stopped else "Awareness is not running.")


def _stop_server(data: DataFolder) -> bool:
    """Returns whether there was one."""
    asked: dict[int, float] = {}
    while True:
        with server_lock.turn(data):
            detached.save_plan(data, None)
            if isinstance(found := server_lock.take(data), ServerLock):
                found.close()
                return bool(asked)
        if found.pid:
            if found.pid not in asked:
                asked[found.pid] = time.monotonic()
                # One that Ctrl-Z has paused must run in order to stop.
                _send(found.pid, signal.SIGTERM, signal.SIGCONT)
            elif time.monotonic() - asked[found.pid] > _PATIENCE_SECONDS:
                _send(found.pid, signal.SIGKILL)
        time.sleep(0.05)


def _send(pid: int, *signals: signal.Signals) -> None:
    try:
        for number in signals:
            os.kill(pid, number)
    except ProcessLookupError:
        pass
    except PermissionError:
        raise CommandError(f"The server (process {pid}) is another user's to stop.") from None
