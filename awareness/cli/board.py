"""`awareness board`."""

import contextlib
import time
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from awareness.cli.board_summary import print_sections, read_summary, sections, totals_line
from awareness.cli.output import harmless, own_command, print_json
from awareness.client.connections import current_connection
from awareness.core.text import one_spaced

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

    def read() -> dict[str, Any]:
        board = server.call("GET", path)
        # Whoever asks for some statuses wants to see no other tasks.
        wanted = as_json or not status
        return (read_summary(server) if wanted else {}) | dict(board)

    if as_json:
        print_json(read())
    elif watch:
        with contextlib.suppress(KeyboardInterrupt), Live(console=console) as live:
            while True:
                live.update(_screen(read(), wide=console.width >= _WIDE))
                time.sleep(1)
    else:
        if not console.is_terminal:
            console.width = 2 * _WIDE
        board = read()
        console.print(_table(board, wide=console.width >= _WIDE, with_ids=True))
        print_sections(_sections(board))


def _screen(board: dict[str, Any], *, wide: bool) -> RenderableType:
    """What does not fit is cut from the bottom, so what needs a person is at the top."""
    parts = []
    for heading, lines in reversed(_sections(board).items()):
        parts += [Text(heading, "bold"), Text(harmless("\n".join(lines)) + "\n")]
    return Group(*parts, _table(board, wide=wide, with_ids=wide))


def _sections(board: dict[str, Any]) -> dict[str, list[str]]:
    workers = [f"  {_worker(each)}" for each in board.get("workers", [])]
    if not workers and "workers" in board and board["totals"]["open"]:
        workers = [f"  None is alive. To start one, see: {own_command()} work --help"]
    return ({"Workers": workers} if workers else {}) | sections(board)


def _worker(worker: dict[str, Any]) -> str:
    runs = " on ".join(filter(None, [worker.get("agent"), worker.get("machine")]))
    about = ", ".join(filter(None, [runs, "merges" if worker.get("merges") else ""]))
    doing = f'{worker.get("stage", "on")} "{worker["title"]}"' if "title" in worker else "idle"
    return one_spaced(f"{worker['role']}{f' ({about})' if about else ''}: {doing}")


def _table(board: dict[str, Any], *, wide: bool, with_ids: bool) -> RenderableType:
    if not (totals := totals_line(board["totals"])):
        return Text(f'The board is empty. Post a task: {own_command()} task add "…"')
    ids = [Column("Id", style="dim", min_width=_ID_CHARS, no_wrap=True)] if with_ids else []
    table = Table(Column("Status", no_wrap=True), "Task", *ids, box=None, pad_edge=False)
    for task in board["action_items"]:
        # Text, and not a string, in which rich would read brackets as styles.
        title = Text(_one_line(task["title"]))
        title.append(f"  {_one_line(_remarks(task))}".rstrip(), "dim")
        state = (" " if wide else "\n ").join(filter(None, [task["status"], task.get("stage")]))
        status = Text(harmless(state), _COLOURS.get(task["status"], ""))
        table.add_row(status, title, *([task["id"]] if with_ids else []))
    more = board["total"] - len(board["action_items"])
    return Group(table, Text(f"\n{totals}" + (f"; {more} not shown" if more else "")))


def _remarks(task: dict[str, Any]) -> str:
    remarks = [] if task["priority"] == "medium" else [task["priority"]]
    if task["status"] != "open":
        remarks.append(task["agent_role"])
    elif role := task.get("for_role"):
        remarks.append(f"for {role}")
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
