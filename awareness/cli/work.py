"""`awareness work`: start a crew, show what it does, and stop it on a signal."""

import contextlib
import os
import signal
import sys
import time
from dataclasses import replace
from types import FrameType

from awareness.cli.board_summary import print_summary
from awareness.cli.hosts import command_for_hosts
from awareness.cli.output import say
from awareness.client.connections import Connection, current_connection
from awareness.client.worker.crew import Crew
from awareness.client.worker.options import Options
from awareness.core.personal_keys import without_personal_access
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.service import handle_signals


class Terminal:
    """It may have gone, and a task must still be handed back."""

    def __init__(self, *, is_shared: bool) -> None:
        self._is_shared = is_shared

    def note(self, text: str) -> None:
        with contextlib.suppress(OSError):
            say(f"{time.strftime('%T')} {text}", bold=True, err=True)

    def echo(self, role: str, text: str, *, is_error: bool) -> None:
        if self._is_shared:
            text = "".join(f"{role} | {line}\n" for line in text.splitlines())
        stream = (sys.stderr if is_error else sys.stdout).buffer
        with contextlib.suppress(OSError):
            stream.write(text.encode(errors="replace"))
            stream.flush()


def work(options: Options) -> None:
    server, terminal = _connection_to_hand_on(), Terminal(is_shared=options.parallel > 1)
    crew = Crew(options, server, command_for_hosts(DataFolder.from_environment()), terminal)
    name = server.call("GET", server.memory_path)["name"]
    _stop_on_signals(crew)
    terminal.note(f"{options.role} takes tasks from {name!r} at {server.origin}. Ctrl-C stops it.")
    if options.parallel > 1 and not options.worktree:
        terminal.note("Its agents share this folder. With --worktree each would have its own.")
    try:
        crew.run()
    except CommandError:
        if options.until_idle:
            with contextlib.suppress(CommandError):
                print_summary(server)
        raise
    finally:
        _note_spending(crew, terminal)
    if options.worktree and not options.merge:
        terminal.note("Without --merge, the work stays on its branches under squad/.")
    if options.merge and options.remote:
        terminal.note(f"Merges went to {options.remote}. `git pull` brings them to this checkout.")
    if options.until_idle:
        print_summary(server)


def _connection_to_hand_on() -> Connection:
    """Agents get its key, and inherit the variable. Neither may open a personal memory."""
    if named := os.environ.get("AWARENESS_API_KEY"):
        os.environ["AWARENESS_API_KEY"] = without_personal_access(named)
    server = current_connection()
    return replace(server, api_key=without_personal_access(server.api_key))


def _note_spending(crew: Crew, terminal: Terminal) -> None:
    bill = crew.agent.bill
    if tokens := bill.input_tokens + bill.output_tokens:
        cost = "" if bill.cost is None else f", which cost ${bill.cost:.2f}"
        terminal.note(f"The agents used {tokens:,} tokens{cost}.")
    if crew.has_spent_all:
        terminal.note("--max-cost is reached, so no more tasks were taken.")


def _stop_on_signals(crew: Crew) -> None:
    def stop(number: int, frame: FrameType | None) -> None:
        """With a task in hand, the first signal hands it back, and the second does not wait."""
        if crew.stopping.is_set() or not crew.is_busy:
            raise SystemExit(0)
        crew.stopping.set()

    handle_signals((signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP), stop)
