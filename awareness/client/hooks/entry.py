"""`awareness hook HOST`. Whatever happens, it exits with 0 within two seconds."""

import _thread
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from awareness.client import addresses
from awareness.client.git.place import head_of
from awareness.client.hooks import mutes, unheard
from awareness.client.hooks.options import Options
from awareness.client.hooks.spool import Spool
from awareness.client.hosts import host_named
from awareness.client.hosts.base import Event, Host, Moment
from awareness.client.project_files import worktree_around
from awareness.runtime.errors import CommandError

if TYPE_CHECKING:
    from awareness.client.hooks.injection import Told

# Seconds from the start. They leave time for Python itself to start on a busy machine.
_CATCH_UP_BY, _ANSWER_BY, _EXIT_BY = 0.8, 1.5, 1.65
_INPUT_BYTES = 16 * 2**20
_TOLD_OF = (Moment.STARTED, Moment.PROMPTED, Moment.TOUCHED, Moment.COMPACTING)


def run(host_name: str, data_folder: str = "") -> NoReturn:
    started = time.monotonic()
    _exit_after(_EXIT_BY)
    try:
        host = host_named(host_name)
        payload = sys.stdin.buffer.read(_INPUT_BYTES).decode("utf-8-sig", "replace")
        event, data = host.event(json.loads(payload, strict=False)), _data(data_folder)
        folders = filter(None, (event.folder, event.started_in) if event else ())
        roots = (addresses.connected_root(data, Path(each)) for each in folders)
        if event and (root := next(filter(None, roots), None)):
            _Hook(host, event, Spool(data, root), started).run()
    finally:
        os._exit(0)


def _exit_after(seconds: float, last_act: Callable[[], None] = lambda: None) -> None:
    """A timeout cannot interrupt everything: not a name lookup, nor input that never ends."""

    def wait() -> None:
        try:
            time.sleep(max(seconds, 0))
            last_act()
        finally:
            os._exit(0)

    _thread.start_new_thread(wait, ())


def _data(named: str) -> Path:
    if named := named or os.environ.get("AWARENESS_DATA_DIR", ""):
        return Path(named).expanduser().resolve()
    from awareness.runtime.folders import DataFolder

    return DataFolder.from_environment().path


class _Hook:
    def __init__(self, host: Host, event: Event, spool: Spool, started: float) -> None:
        self.host, self.event, self.spool, self.started = host, event, spool, started
        self.options = Options()
        self.told: Told | None = None
        # This runs for most tool calls, and has nothing to capture or to send.
        self.only_tells = event.moment == Moment.TOUCHED
        self.was_behind = not self.only_tells and spool.is_behind()

    def run(self) -> None:
        _exit_after(_ANSWER_BY - self.elapsed(), self.give_up)
        for problem in self.options.problems:
            self.report(problem)
        if self.only_tells:
            self.attempt(self.inject)
            return
        # Each half goes ahead even if the other has failed.
        worked = [self.attempt(self.capture), self.attempt(self.inject)]
        # The sender also starts a detached server again.
        if not all(worked) or self.spool.is_behind():
            start_sender(self.spool)

    def attempt(self, step: Callable[[], None]) -> bool:
        try:
            step()
        except Exception as error:
            self.report(str(error) if isinstance(error, CommandError | OSError) else repr(error))
            return False
        return True

    def give_up(self) -> None:
        self.report("The server did not answer in time, so the model was told nothing.")
        self.note_unheard()
        if not self.only_tells:
            start_sender(self.spool)

    def note_unheard(self) -> None:
        if self.told and self.told.pending:
            with suppress(OSError):
                unheard.note(self.spool, self.host.name, self.event.session, self.told.pending)

    def report(self, problem: str) -> None:
        with suppress(OSError):
            self.spool.mark(self.host.name, "error", message=problem)

    def capture(self) -> None:
        conversation = (self.spool, self.host.name, self.event.session)
        if not self.options.capture:
            mutes.mute(*conversation)
        elif self.event.moment == Moment.STARTED:
            mutes.inherit(*conversation)
        else:
            note = {"event": self.event._asdict(), "at": time.time(), "guard": self.options.guard}
            folders = filter(None, (self.event.folder, self.event.started_in))
            worktrees = (worktree_around(each, self.spool.root) for each in folders)
            if top := next(filter(None, worktrees), None):
                note |= {"worktree": str(top), "head": head_of(top)}
            # The host's transcript outlasts a power cut, so the note need not.
            self.spool.add("notes", self.host.name, note, sync=False)

    def inject(self) -> None:
        if self.event.moment not in _TOLD_OF:
            return
        from awareness.client.hooks.injection import Told

        with Told(self.spool, self.host, self.event) as self.told:
            try:
                self.tell(self.told)
            finally:
                self.note_unheard()

    def tell(self, told: "Told") -> None:
        # Before the server is asked, so that an opening which fails stays owed.
        told.save()
        address = addresses.remembered(self.spool.data, self.spool.root)
        if not (address and self.options.inject and self.host.listens(self.event)):
            return
        if told.owed and not self.only_tells:
            self.let_sender_catch_up()
        if text := told.ask(address, self.options):
            print(self.host.reply(self.event, text), flush=True)
        told.pending = ""
        if text:
            self.spool.mark(self.host.name, "injection", self.event.session)
        told.save()

    def let_sender_catch_up(self) -> None:
        """The conversation that has just ended is the one to be told of."""
        if self.was_behind:
            start_sender(self.spool)
            error = self.spool.marked(self.host.name, "error")
            while self.spool.is_behind() and self.elapsed() < _CATCH_UP_BY:
                if self.spool.marked(self.host.name, "error") != error:
                    return
                time.sleep(0.01)

    def elapsed(self) -> float:
        return time.monotonic() - self.started


def start_sender(spool: Spool) -> None:
    """In a session of its own and with none of our pipes, so that the host does not wait for it."""
    module = "awareness.client.hooks.sender"
    os.posix_spawn(
        sys.executable,
        [sys.executable, "-P", "-m", module, str(spool.data), str(spool.root)],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_RDWR, 0) for n in range(3)],
        setsid=True,
    )
