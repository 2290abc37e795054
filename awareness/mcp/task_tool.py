"""awareness_task: every change to the board, so that the list of tools stays short."""

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Invalid
from awareness.core.text import clip
from awareness.mcp.calls import Call, Result
from awareness.protocol.board.moves import (
    ClaimInput,
    UpdateInput,
    describe_claim,
    describe_update,
)
from awareness.protocol.board.overview import PAGE, BoardInput, describe_page
from awareness.protocol.board.posting import PostInput, describe_posting
from awareness.protocol.board.tasks import describe_entry, describe_task
from awareness.protocol.fields import Choice, Events, Text
from awareness.workflows import board as workflows
from memories.models import Memory
from squads.board import queries as board

ACTIONS = ("update", "next", "create", "get")
ACTION_ALIASES = {"edit": "update", "claim_next": "next", "add": "create", "history": "get"}
_ENTRIES_SHOWN = 20
_REASON_CHARS = 300


class TaskToolInput(UpdateInput, ClaimInput):
    aliases = {"task_id": ("id",), "for_role": ("for",)}

    action = Choice(ACTIONS, ACTION_ALIASES, default="update")
    task_id = Text()
    tasks = Events(help_text=PostInput.tasks.help_text)


def list_tasks(call: Call) -> Result:
    memory, given = call.memory(), BoardInput.parse(call.arguments)
    # Whoever asks for more than a page is given the room for it.
    if given.limit <= PAGE:
        given = BoardInput.parse(call.budgeted())
    return describe_page(board.read_page(memory, given.selection()), given)


def use_task(call: Call) -> Result:
    # A model fills in what it has nothing to say about with "", which must clear nothing.
    arguments = {name: value for name, value in call.arguments.items() if value not in ("", [])}
    given = TaskToolInput.parse(arguments)
    caller, memory = call.caller, call.memory(Right.READ if given.action == "get" else Right.WRITE)
    if given.action == "create":
        posted = PostInput.parse(arguments)
        return describe_posting(workflows.post_tasks(caller, memory, posted.new_tasks()), posted)
    if given.action == "next":
        outcome = workflows.claim_next(caller, memory, given.next_task())
        return describe_claim(outcome, given, call.hold)
    if not given.task_id:
        raise Invalid('task_id: required. To claim whichever task is ready, use action "next".')
    if given.action == "update":
        return update_task(caller, memory, given.task_id, arguments)
    return _with_history(memory, given.task_id)


def update_task(caller: Caller, memory: Memory, task_id: object, arguments: object) -> Result:
    given = UpdateInput.parse(arguments)
    return describe_update(workflows.update_task(caller, memory, task_id, given.update()), given)


def _with_history(memory: Memory, task_id: str) -> Result:
    task = board.get_task(memory, task_id)
    entries = [*board.history(memory, task).reverse()[:_ENTRIES_SHOWN]]
    history = [describe_entry(entry) for entry in reversed(entries)]
    for each in history:
        each.pop("handoff", None)
        each.pop("result", None)
        if "reason" in each:
            each["reason"] = clip(each["reason"], _REASON_CHARS)
    return {**describe_task(task), "history": history}
