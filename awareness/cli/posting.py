"""`awareness task add`."""

import re
from typing import Any

from awareness.cli.board_summary import read_summary
from awareness.cli.output import print_json, say
from awareness.client.connections import Connection, Refused, current_connection
from awareness.core.text import one_spaced
from awareness.runtime.errors import CommandError


def add_task(fields: dict[str, Any], *, as_json: bool) -> None:
    server = current_connection()
    _require_support(server, [fields])
    try:
        task = server.call("POST", server.tasks_path, fields)
    except Refused as refusal:
        if not (place := re.match(r"depends_on\[(\d+)\]: names no", str(refusal))):
            raise
        name = fields["depends_on"][int(place[1])]
        advice = "Give a task's id, or the exact title of an unfinished one."
        raise CommandError(f"--after: {name!r} names no one task. {advice}") from None
    if as_json:
        print_json(task)
        return
    if not task["created"]:
        say("It is on the board already.", err=True)
    _print_notices(task)
    say(task["id"])


def add_plan(file: str, defaults: dict[str, Any], *, as_json: bool) -> None:
    # Here, so that a single task does not wait for the parsers to load.
    from awareness.client.plans import post_plan, read_plan

    plan, server = read_plan(file, defaults), current_connection()
    _require_support(server, plan.tasks)
    reply = post_plan(server, plan)
    if as_json:
        print_json(reply)
        return
    for task in reply["action_items"]:
        say(f"{task['id']}  {one_spaced(task['title'])}")
    new = sum(task["created"] for task in reply["action_items"])
    others = {"on the board already": len(plan.tasks) - new, "ticked and left out": plan.ticked}
    counts = [f"{new} posted", *(f"{count} {what}" for what, count in others.items() if count)]
    say(f"{', '.join(counts)}.", err=True)
    _print_notices(reply)


def _require_support(server: Connection, tasks: list[dict[str, Any]]) -> None:
    """An older server would drop these fields in silence, and let work through unreviewed."""
    used = any(task.get(name) for task in tasks for name in ("review", "for_role", "touches"))
    if used and not read_summary(server):
        # The 404 may have been for the memory.
        server.call("GET", server.memory_path)
        raise CommandError("This server is too old for review, for and touches. Upgrade it.")


def _print_notices(reply: dict[str, Any]) -> None:
    if "redactions" in reply:
        say("A secret in it was redacted.", err=True)
    told = (each.get("notice") for each in (reply, *reply.get("action_items", [])))
    for notice in dict.fromkeys(filter(None, told)):
        say(notice, err=True)
