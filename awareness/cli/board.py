"""`awareness board` and `awareness task`."""

import contextlib
import textwrap
import time
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlencode

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from awareness.cli.output import harmless, own_command, print_json, say
from awareness.client.connections import current_connection
from awareness.core.text import labelled_lines

_COLOURS = {
    "claimed": "cyan",
    "doing": "blue",
    "blocked": "yellow",
    "done": "green",
    "failed": "red",
}
_ID_CHARS = 36
_WIDE = 120


def show_board(status: str, limit: int, *, watch: bool, as_json: bool) -> None:
    server, console = current_connection(), Console()
    path = f"{server.tasks_path}?{urlencode({'status': status, 'limit': limit}, errors='replace')}"
    if as_json:
        print_json(server.call("GET", path))
    elif watch:
        with contextlib.suppress(KeyboardInterrupt), Live(console=console) as live:
            while True:
                live.update(_board(server.call("GET", path), with_ids=console.width >= _WIDE))
                time.sleep(1)
    else:
        if not console.is_terminal:
            console.width = 2 * _WIDE
        console.print(_board(server.call("GET", path), with_ids=True))


def post_task(fields: dict[str, Any], *, as_json: bool) -> None:
    server = current_connection()
    task = server.call("POST", server.tasks_path, fields)
    if as_json:
        print_json(task)
        return
    if not task["created"]:
        say("It is on the board already.", err=True)
    if "redactions" in task:
        say("A secret in it was redacted.", err=True)
    say(task["id"])


def print_task(task_id: str, *, as_json: bool) -> None:
    server = current_connection()
    path = f"{server.tasks_path}/{quote(task_id, safe='', errors='replace')}"
    task = server.call("GET", path)
    history = server.call("GET", f"{path}/history?limit=500")["history"]
    if as_json:
        print_json({**task, "history": history})
        return
    say(task["title"], bold=True)
    facts = ("status", "priority", "holder_role", "verified_by", "blocked_by", "created_by")
    say(labelled_lines({name: task.get(name) for name in facts}))
    lines = [
        "  ".join([x["at"][:19], x["action"], x.get("agent_role", ""), x.get("reason", "")]).strip()
        for x in history
    ]
    texts = {
        **task,
        "handoff": labelled_lines(task.get("handoff", {})),
        "history": "\n".join(lines),
    }
    for name in ("detail", "context", "handoff", "result", "history"):
        if texts.get(name):
            say(f"\n{name.capitalize()}", bold=True)
            say(textwrap.indent(texts[name], "  "))


def _board(board: dict[str, Any], *, with_ids: bool) -> RenderableType:
    totals = ", ".join(f"{count} {status}" for status, count in board["totals"].items() if count)
    if not totals:
        return Text(f'The board is empty. Post a task: {own_command()} task add "…"')
    ids = [Column("Id", style="dim", min_width=_ID_CHARS, no_wrap=True)] if with_ids else []
    table = Table(Column("Status", no_wrap=True), "Task", *ids, box=None, pad_edge=False)
    for task in board["action_items"]:
        # Text, and not a string, in which rich would read brackets as styles.
        title = Text(_one_line(task["title"]))
        title.append(f"  {_one_line(_remarks(task))}".rstrip(), "dim")
        status = Text(task["status"], _COLOURS.get(task["status"], ""))
        table.add_row(status, title, *([task["id"]] if with_ids else []))
    more = board["total"] - len(board["action_items"])
    return Group(table, Text(f"\n{totals}" + (f"; {more} not shown" if more else "")))


def _remarks(task: dict[str, Any]) -> str:
    remarks = [] if task["priority"] == "medium" else [task["priority"]]
    if task["status"] != "open":
        remarks.append(task["agent_role"])
    if lease := task.get("lease_expires_at"):
        seconds = max((datetime.fromisoformat(lease) - datetime.now(UTC)).total_seconds(), 0)
        remarks.append(f"lease {seconds / 60:.0f} min")
    if blockers := task.get("blocked_by"):
        remarks.append(f"waits for {len(blockers)}")
    if verifier := task.get("verified_by"):
        remarks.append(f"verified by {verifier}")
    if task["status"] in ("blocked", "failed"):
        remarks.append(task.get("reason", "")[:100])
    return ", ".join(filter(None, remarks))


def _one_line(text: str) -> str:
    return harmless(text.replace("\n", " "))
