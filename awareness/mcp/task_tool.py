"""awareness_task: every change to the board, so that the list of tools stays short."""

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.core.text import clip
from awareness.mcp.calls import Call, Result
from awareness.protocol.board import moves
from awareness.protocol.board.overview import PAGE, BoardInput, read_board
from awareness.protocol.board.tasks import describe_entry, describe_task
from awareness.protocol.fields import Choice, Events, Text
from squads.board import queries as board

ACTIONS = ("update", "next", "create", "get")
ACTION_ALIASES = {"edit": "update", "claim_next": "next", "add": "create", "history": "get"}
_ENTRIES_SHOWN = 20
_REASON_CHARS = 300


class TaskToolInput(moves.UpdateInput, moves.ClaimInput):
    aliases = {"task_id": ("id",)}

    action = Choice(ACTIONS, ACTION_ALIASES, default="update")
    task_id = Text()
    tasks = Events(help_text=moves.PostInput().fields["tasks"].help_text)


def list_tasks(call: Call) -> Result:
    memory = call.memory()
    # Whoever asks for more than a page is given the room for it.
    large = BoardInput.parse_untyped(call.arguments)["limit"] > PAGE
    return read_board(memory, call.arguments if large else call.budgeted())


def use_task(call: Call) -> Result:
    # A model fills in what it has nothing to say about with "", which must clear nothing.
    arguments = {name: value for name, value in call.arguments.items() if value not in ("", [])}
    given = TaskToolInput.parse_untyped(arguments)
    action, task_id = given["action"], given.get("task_id")
    memory = call.memory(Right.READ if action == "get" else Right.WRITE)
    if action == "create":
        return moves.post_tasks(call.caller, memory, arguments)
    if action == "next":
        return moves.claim_next(call.caller, memory, arguments, call.hold)
    if not task_id:
        raise Invalid('task_id: required. To claim whichever task is ready, use action "next".')
    if action == "update":
        return moves.update_task(call.caller, memory, task_id, arguments)
    task = board.get_task(memory, task_id)
    entries = [*board.history(memory, task).reverse()[:_ENTRIES_SHOWN]]
    history = [describe_entry(entry) for entry in reversed(entries)]
    for each in history:
        each.pop("handoff", None)
        each.pop("result", None)
        if "reason" in each:
            each["reason"] = clip(each["reason"], _REASON_CHARS)
    return {**describe_task(task), "history": history}
