"""`awareness task approve`, `reject`, `comment`, `cancel` and `retry`."""

from typing import Any

from awareness.cli.output import own_command, print_json, say
from awareness.client.connections import current_connection
from awareness.core.text import one_spaced

_DID = {
    "approve": "Approved",
    "reject": "Rejected",
    "comment": "Commented on",
    "cancel": "Cancelled",
    "retry": "Reopened",
}


def steer(action: str, task_id: str, role: str, words: list[str] | None, *, as_json: bool) -> None:
    server, text = current_connection(), " ".join(words or [])
    route, name = ("comments", "text") if action == "comment" else (action, "reason")
    body = {key: value for key, value in {"agent_role": role, name: text}.items() if value}
    task = server.call("POST", f"{server.task_path(task_id)}/{route}", body)
    if as_json:
        print_json(task)
        return
    if "redactions" in task:
        say("A secret in it was redacted.", err=True)
    say(f'{_DID[action]} "{one_spaced(task["title"])}". {_next(task)}')


def _next(task: dict[str, Any]) -> str:
    """What now happens to it."""
    retry = f"{own_command()} task retry {task['id']}"
    match task.get("stage"), task["status"]:
        case "mergeable", _:
            return "It waits for a worker with --merge."
        case "waiting", _:
            return "It is open, and waits for the tasks that it depends on."
        case "review", _:
            return "It still waits to be approved or rejected."
        case "question", _:
            return "It still waits for an answer from someone other than the asker."
        case "cancelled", _:
            return f"Any agent on it stops, and the tasks after it wait until you run: {retry}"
        case _, "open":
            return "It is open, and its next agent is told what happened."
        case _, "done":
            return "It is done, and holds up no other task."
        case _, "blocked" | "failed":
            return f"It stays {task['status']} until you run: {retry}"
    return "It is under way, so only an agent that takes it later is told."
