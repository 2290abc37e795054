"""`awareness task show`."""

import shlex
import textwrap
from datetime import timedelta
from typing import Any

from awareness.cli.board_summary import remedies
from awareness.cli.output import own_command, print_json, say
from awareness.client.connections import current_connection
from awareness.core.text import clip, labelled_lines, one_spaced

_FACTS = (
    *("status", "stage", "priority", "review", "for", "touches", "holder_role", "branch"),
    *("commit", "verified_by", "blocked_by", "created_by"),
)
_LISTED = 20
_CHECK_LINES = 15
_HASH_CHARS = 12


def print_task(task_id: str, *, as_json: bool) -> None:
    server = current_connection()
    path = server.task_path(task_id)
    task = server.call("GET", path)
    history = server.call("GET", f"{path}/history?limit=500")["history"]
    runs = server.get_if_supported(f"{path}/runs").get("runs", [])
    comments = server.get_if_supported(f"{path}/comments").get("comments", [])
    if as_json:
        print_json({**task, "history": history, "runs": runs, "comments": comments})
        return
    say(task["title"], bold=True)
    facts = task | {"for": task.get("for_role"), "review": "yes" if task.get("review") else ""}
    say(labelled_lines({name: facts.get(name) for name in _FACTS}))
    is_question = task.get("stage") == "question"
    sections = {
        "Detail": task.get("detail"),
        "Context": task.get("context"),
        "Handoff": labelled_lines(task.get("handoff", {})),
        "History": "\n".join(map(_entry, history)),
        **{run_heading(run): _run(run) for run in runs},
        "Comments": "\n".join(map(_comment, comments)),
        "Result": task.get("result"),
        "Question" if is_question else "Reason": task.get("reason"),
        "What you can do": _advice(task, runs),
    }
    for heading, text in sections.items():
        if text:
            say(f"\n{heading}", bold=True)
            say(textwrap.indent(text, "  "))


def state_of(task: dict[str, Any]) -> str:
    return f"{task['status']} ({task['stage']})" if "stage" in task else task["status"]


def run_heading(run: dict[str, Any]) -> str:
    by = f" by {one_spaced(run['agent_role'])}" if run.get("agent_role") else ""
    return f"Run {run['claim']}{by}, from {run['started_at'][:19]}"


def _entry(entry: dict[str, Any]) -> str:
    who, why = entry.get("agent_role", ""), entry.get("reason", "")
    return "  ".join([entry["at"][:19], entry["action"], who, why]).strip()


def _comment(comment: dict[str, Any]) -> str:
    heading = f"{comment['at'][:19]}  {comment.get('agent_role', '')}".strip()
    return f"{heading}\n{textwrap.indent(comment['text'], '  ')}"


def _run(run: dict[str, Any]) -> str:
    check, cost = run.get("check", {}), run.get("cost")
    tokens = [f"{run[f'{x}put_tokens']:,} {x}" for x in ("in", "out") if f"{x}put_tokens" in run]
    verdict = {True: "passed", False: "failed"}.get(check.get("passed"), "")
    lines = labelled_lines(
        {
            "agent": " on ".join(filter(None, [run.get("agent"), run.get("machine")])),
            "outcome": run.get("outcome", "under way"),
            "branch": run.get("branch"),
            "commits": _some([each[:_HASH_CHARS] for each in run.get("commits", [])]),
            "merged_as": run.get("merge_commit", "")[:_HASH_CHARS],
            "changed_files": _some(run.get("files", [])),
            "denied": _some(run.get("denied", [])),
            "attempts": run["attempts"] if run.get("attempts", 1) > 1 else None,
            "duration": str(timedelta(seconds=round(run.get("seconds", 0)))),
            "tokens": ", ".join(tokens),
            "cost": cost and f"${cost:.{2 if cost >= 0.1 else 4}f}",
            "check": check and f"{verdict} ({check.get('command', '')})".strip(),
        }
    )
    if verdict == "failed" and check.get("output"):
        last = "\n".join(check["output"].splitlines()[-_CHECK_LINES:])
        lines += f"\n{textwrap.indent(last, '  ')}"
    return lines


def _some(items: list[str]) -> str:
    listed = ", ".join(clip(one_spaced(each), 200) for each in items[:_LISTED])
    return listed + (f", and {len(items) - _LISTED} more" if len(items) > _LISTED else "")


def _advice(task: dict[str, Any], runs: list[dict[str, Any]]) -> str:
    commands = [each for each in remedies(task) if " task show " not in each]
    if task.get("stage") == "review" and "commit" in task:
        commands.insert(0, f"git diff HEAD...{shlex.quote(task['commit'])}")
    elif task.get("stage") == "review" and runs:
        commands.insert(0, f"{own_command()} task logs {task['id']}")
    return "\n".join(commands)
