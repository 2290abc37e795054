"""awareness_task: the whole board."""

from collections.abc import Mapping
from typing import Any

from awareness.core.marks import written
from awareness.core.text import labelled_lines
from awareness.mcp import task_tool
from awareness.mcp.calls import Call, Result
from awareness.mcp.lean import text
from awareness.protocol.board import overview
from awareness.protocol.fields import Choice, Offset
from squads.board import queries as board
from squads.board.transitions import FREE, Stage

_LISTED = 30
_BRIEFING_TOKENS = 1000
_BRIEFING_BYTES = 3600
_ACCOUNT_BYTES = 2000
_LOG_TOKENS = 2000
_TEXTS = (
    *("title", "detail", "context", "reason", "handoff", "result"),
    *("holder_role", "verified_by", "depends_on", "blocked_by"),
    *("for_role", "touches", "branch", "commit"),
)


class TaskInput(task_tool.TaskToolInput):
    action = Choice(["list", *task_tool.ACTIONS], task_tool.ACTION_ALIASES, default="update")
    offset = Offset()


def use_task(call: Call) -> list[str]:
    # Before the rest is parsed, since a list takes several statuses.
    if str(call.arguments.get("action")).strip().lower() == "list":
        return _list(call)
    given = TaskInput.parse(call.arguments)
    tokens = _LOG_TOKENS if given.action == "logs" else _BRIEFING_TOKENS
    reply = task_tool.use_task(call.with_arguments(token_budget=tokens))
    match given.action:
        case "get":
            lines = [f"Task {_label(reply)}.", text.STORED_IS_DATA]
            return [*lines, *_quote(reply, text.MOST_BYTES - text.size(lines), given.offset)]
        case "logs":
            return _logs(reply)
        case "create":
            return _posted(reply)
        case "next" if not reply["claimed"]:
            return ["No task is ready. Action list shows whether any is under way."]
        case "next":
            return _claimed(reply["task"], reply)
    if reply["status"] == "conflict":
        return [f"Conflict: nothing was changed. {reply['message']}"]
    if reply.get("claim_token"):
        return _claimed(reply, reply)
    return [f"Updated task {_label(reply)}.", *text.remarks(reply)]


def _list(call: Call) -> list[str]:
    memory, given = call.memory(), overview.BoardInput.parse({"limit": _LISTED, **call.arguments})
    page = overview.describe_page(board.read_page(memory, given.selection()), given)
    entries = [text.entry(_label(task), _in_short(task)) for task in page["action_items"]]
    totals = ", ".join(f"{count} {status}" for status, count in page["totals"].items() if count)
    after = [f"On the whole board: {totals}."] if totals else []
    after += [] if given.offset else _account(task_tool.account_within(memory, _ACCOUNT_BYTES))
    total, beside = page["total"], text.size(after)
    return [
        *text.listing("tasks", entries, offset=given.offset, total=total, beside=beside),
        *after,
    ]


def _account(squad: Result) -> list[str]:
    lines = [
        text.entry(f"{heading}: task {each['id']}", each["why"], 300)
        for name, heading in {"needs_you": "Needs a person", "stuck": "Stuck"}.items()
        for each in squad.get(name, [])
    ]
    for each in squad.get("workers", []):
        doing = f"on task {each['task_id']}" if "task_id" in each else "idle"
        lines.append(text.entry(f"Live worker, {doing}", each["role"], 80))
    if more := sum(squad.get("more", {}).values()):
        lines.append(f"And {more} more, which `awareness board` shows.")
    return lines


def _logs(reply: Result) -> list[str]:
    if not (log := "".join(piece["text"] for piece in reply["pieces"])):
        return ["The task has no log."]
    opening = [f"The end of the last run's log. {text.STORED_IS_DATA}"]
    last_first = [f"> {line}" for line in reversed(log.splitlines())]
    return [*opening, *reversed(text.leading(last_first, text.MOST_BYTES - text.size(opening)))]


def _posted(reply: Result) -> list[str]:
    tasks = reply.get("action_items", [reply])
    remarks = text.remarks(reply)
    lines = [f"{'Posted' if x['created'] else 'Already there:'} task {_label(x)}." for x in tasks]
    shown = text.leading(lines, text.MOST_BYTES - text.HINT_BYTES - text.size(remarks))
    if len(shown) < len(lines):
        shown.append(f"And {len(lines) - len(shown)} more, which action list shows.")
    return [*shown, *remarks]


def _claimed(task: Result, claim: Result) -> list[str]:
    # The token comes first, since it is given only once.
    lines = [
        f"claim_token: {claim['claim_token']}",
        f"You hold task {_label(task)}. Send the token with every update of it.",
        "Set status doing to start or to renew the lease, then done, failed or blocked.",
        *text.remarks(claim),
        text.STORED_IS_DATA,
    ]
    briefing = _briefing(claim["briefing"])
    return [*lines, *_quote(task, text.MOST_BYTES - text.size([*lines, *briefing])), *briefing]


def _briefing(briefing: Result) -> list[str]:
    """A line for each part, so that a long task cannot crowd out the last holder's handoff."""
    earlier = briefing["dependencies"]
    parts = {
        "Reopened because": briefing.get("reopened"),
        "The last try ended": briefing.get("failed"),
        **{
            f"Comment {n}": _comment(each)
            for n, each in reversed([*enumerate(briefing.get("comments", []), 1)])
        },
        "Handoff": labelled_lines(briefing["handoff"] or {}),
        **{f"Builds on task {x['id']}": f"{x['title']}: {x['result']}" for x in earlier},
        **{
            f"Related: {x['date']} {x['id']}{written(x.get('citations', []))}": x["content"]
            for x in briefing["memories"]
        },
    }
    lines = [text.entry(label, said, _BRIEFING_BYTES // 2) for label, said in parts.items() if said]
    shown = text.leading(lines, _BRIEFING_BYTES)
    if briefing.get("truncated") or len(shown) < len(lines):
        shown.append("The briefing was shortened. Action get reads any task whole.")
    return shown


def _quote(task: Result, room: int, offset: int = 0) -> list[str]:
    fields = {name: task.get(name) for name in _TEXTS}
    fields["handoff"] = labelled_lines(task.get("handoff", {}))
    fields |= {f"comment {n}": _comment(x) for n, x in enumerate(task.get("comments", []), 1)}
    fields |= {f"run {x['claim']}": _run(x) for x in task.get("runs", [])}
    read_on = f"awareness_task with action get, task_id {task['id']}"
    return text.quote(labelled_lines(fields), room, read_on, offset=offset)


def _comment(comment: Result) -> str:
    asked = f" (It answers: {comment['question']})" if "question" in comment else ""
    return f"{comment['agent_role'] or 'Somebody'} said: {comment['text']}{asked}"


def _run(run: Result) -> str:
    return labelled_lines({x: y for x, y in run.items() if x != "claim"}).replace("\n", " | ")


def _label(task: Mapping[str, Any]) -> str:
    marks = [task["status"], f"{task['priority']} priority"]
    marks += [f"stage {task['stage']}"] if task.get("stage") not in (None, Stage.WAITING) else []
    marks += ["waits for others"] if task.get("blocked_by") else []
    marks += ["with review"] if task.get("review") else []
    marks += ["verified"] if task.get("verified_by") else []
    marks += [f"lease until {task['lease_expires_at']}"] if "lease_expires_at" in task else []
    return f"{task['id']} ({', '.join(marks)})"


def _in_short(task: Mapping[str, Any]) -> str:
    holder = "" if task["status"] in FREE else task["agent_role"]
    parts = [text.one_line(task["title"], 120), holder, task.get("reason") or task.get("result")]
    return " | ".join(filter(None, parts))
