"""`awareness task logs`."""

import contextlib
import json
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

import typer

from awareness.cli.output import harmless, print_json, say
from awareness.cli.task_details import run_heading, state_of
from awareness.client.connections import Connection, Refused, Unreachable, current_connection

_POLL_SECONDS = 1
_GOING_ON = ("open", "claimed", "doing")


class _Log:
    """Prints a task's log, each time from where it left off."""

    def __init__(self, server: Connection, task_id: str) -> None:
        self.server, self.path = server, server.task_path(task_id)
        self.cursor: Any = None
        self.claim: int | None = None
        self.headings: dict[int, str] = {}
        self.mid_line = False

    def new_pieces(self) -> Iterator[dict[str, Any]]:
        while True:
            query = "" if self.cursor is None else f"?{urlencode({'after': self.cursor})}"
            page = self.server.call("GET", f"{self.path}/logs{query}")
            if any(each["claim"] not in self.headings for each in page["pieces"]):
                runs = self.server.call("GET", f"{self.path}/runs")["runs"]
                self.headings = {each["claim"]: run_heading(each) for each in runs}
            self.cursor = page.get("next", self.cursor)
            yield from page["pieces"]
            if not page.get("more"):
                return

    def show(self, piece: dict[str, Any]) -> None:
        if piece["claim"] != self.claim:
            self.end_line()
            gap, self.claim = "" if self.claim is None else "\n", piece["claim"]
            say(f"{gap}== {self.headings.get(piece['claim'], 'An earlier run')}", bold=True)
        if text := harmless(piece["text"]):
            typer.echo(text, nl=False)
            self.mid_line = not text.endswith("\n")

    def end_line(self) -> None:
        if self.mid_line:
            say()
            self.mid_line = False


def print_logs(task_id: str, *, follow: bool, as_json: bool) -> None:
    log = _Log(current_connection(), task_id)
    if follow:
        with contextlib.suppress(KeyboardInterrupt):
            _follow(log, as_json=as_json)
    elif as_json:
        print_json({"pieces": [*log.new_pieces()]})
    else:
        for piece in log.new_pieces():
            log.show(piece)
        if log.claim is None:
            say("It has no log yet.", err=True)
    log.end_line()


def _follow(log: _Log, *, as_json: bool) -> None:
    # A server that was never there is not waited for.
    log.server.call("GET", log.path)
    show, told = (lambda piece: say(json.dumps(piece))) if as_json else log.show, ""
    while True:
        try:
            # The task first, so that nothing which was logged before its end is missed.
            task = log.server.call("GET", log.path)
            for piece in log.new_pieces():
                show(piece)
            news = "Waiting for a worker to take it." if task["status"] == "open" else ""
            if task["status"] not in _GOING_ON:
                log.end_line()
                say(f"The task is {state_of(task)}. {task.get('reason', '')}".strip(), err=True)
                return
        except (Unreachable, Refused) as error:
            if isinstance(error, Refused) and error.status < 500 and error.status != 429:
                raise
            news = f"{error} Trying again."
        if news and news != told:
            log.end_line()
            say(news, err=True)
        told = news
        time.sleep(_POLL_SECONDS)
