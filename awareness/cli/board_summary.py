"""The summary of a board: what needs a person, and what is stuck and why."""

import shutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from awareness.cli.output import own_command, say
from awareness.client.connections import Connection
from awareness.core.text import one_spaced

# What settles a task, by its stage or else its status.
_REMEDIES = {
    "review": ("show {}", "approve {}", "reject {} REASON"),
    "question": ("comment {} ANSWER",),
    "unmerged": ("retry {}",),
    "blocked": ("retry {}",),
    "failed": ("logs {}", "retry {}"),
}


def read_summary(server: Connection) -> dict[str, Any]:
    """Empty from a server that is too old to have one."""
    return server.get_if_supported(f"{server.memory_path}/squad")


def print_summary(server: Connection) -> None:
    summary = read_summary(server)
    totals = (summary or server.call("GET", f"{server.tasks_path}?limit=1"))["totals"]
    say(totals_line(totals) or "The board is empty.")
    if summary and not (summary["needs_you"] or summary["stuck"]):
        say("Nothing needs you, and nothing is stuck.")
    print_sections(sections(summary))


def totals_line(totals: dict[str, int]) -> str:
    return ", ".join(f"{count} {status}" for status, count in totals.items() if count)


def sections(summary: dict[str, Any]) -> dict[str, list[str]]:
    """The lines under each heading that has any. What needs a person comes last, by the prompt."""
    found = {}
    for name, heading, describe in (
        ("stuck", "Stuck", _stuck),
        ("needs_you", "Needs you", _needed),
    ):
        more = summary.get("more", {}).get(name, 0)
        if tasks := summary.get(name):
            rest = [f"  And {more} more."] if more else []
            found[f"{heading} ({len(tasks) + more})"] = [*describe(tasks), *rest]
    return found


def print_sections(found: dict[str, list[str]]) -> None:
    for heading, lines in found.items():
        say(f"\n{heading}", bold=True)
        say("\n".join(lines))


def remedies(task: dict[str, Any]) -> list[str]:
    """The commands that settle it."""
    wanted = _REMEDIES.get(task.get("stage") or task["status"], ())
    return [f"{own_command()} task {each.format(task['id'])}" for each in wanted]


def _needed(tasks: list[dict[str, Any]]) -> Iterator[str]:
    for task in tasks:
        yield _indented(f"{task['title']} ({task.get('stage') or task['status']})", 2)
        yield _indented(task["why"], 4)
        yield from (f"      {command}" for command in remedies(task))


def _stuck(tasks: list[dict[str, Any]]) -> Iterator[str]:
    """One cause often holds up many, and is said once."""
    by_cause = defaultdict(list)
    for task in tasks:
        by_cause[task["why"]].append(task)
    for why, held in by_cause.items():
        yield from (_indented(task["title"], 2) for task in held)
        yield _indented(why, 4)


def _indented(text: str, spaces: int) -> str:
    """Wrapped for a terminal, and one line for a program."""
    margin, text = " " * spaces, one_spaced(text)
    if not sys.stdout.isatty():
        return margin + text
    width = max(shutil.get_terminal_size().columns, 40)
    return textwrap.fill(
        text, width, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
