"""The account of a board: what needs a person, and what is stuck and why."""

from typing import Any

from awareness.cli.output import own_command, say
from awareness.client.connections import Connection, Refused
from awareness.core.text import one_spaced

# What settles a task, by its stage or else its status.
_REMEDIES = {
    "review": ("approve {}", "reject {} REASON"),
    "question": ("comment {} ANSWER",),
    "unmerged": ("retry {}",),
    "blocked": ("retry {}",),
    "failed": ("logs {}", "retry {}"),
}


def print_account(server: Connection) -> None:
    account = read_newer(server, f"{server.memory_path}/squad")
    totals = (account or server.call("GET", f"{server.tasks_path}?limit=1"))["totals"]
    say(totals_line(totals) or "The board is empty.")
    if account and not (account["needs_you"] or account["stuck"]):
        say("Nothing needs you, and nothing is stuck.")
    for heading, lines in sections(account).items():
        say(f"\n{heading}", bold=True)
        say("\n".join(lines))


def read_newer(server: Connection, path: str) -> dict[str, Any]:
    """Empty from a server that is too old to have this route."""
    try:
        return dict(server.call("GET", path))
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return {}


def totals_line(totals: dict[str, int]) -> str:
    return ", ".join(f"{count} {status}" for status, count in totals.items() if count)


def sections(account: dict[str, Any]) -> dict[str, list[str]]:
    """The lines under each heading that has any."""
    found = {}
    for name, heading in (("stuck", "Stuck"), ("needs_you", "Needs you")):
        tasks, more = account.get(name, []), account.get("more", {}).get(name, 0)
        lines = []
        for task in tasks:
            lines += [f"  {one_spaced(task['title'])}", f"    {one_spaced(task['why'])}"]
            lines += [f"    {each}" for each in remedies(task) if name == "needs_you"]
        if lines:
            rest = [f"  And {more} more."] if more else []
            found[f"{heading} ({len(tasks) + more})"] = lines + rest
    return found


def remedies(task: dict[str, Any]) -> list[str]:
    """The commands that settle it."""
    wanted = _REMEDIES.get(task.get("stage") or task["status"], ())
    return [f"{own_command()} task {each.format(task['id'])}" for each in wanted]
