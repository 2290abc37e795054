"""awareness_task: every change to the board, so that the list of tools stays short."""

from datetime import datetime
from typing import Any

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.core.text import clip
from awareness.mcp.calls import Call, Result
from awareness.protocol.board.moves import (
    ClaimInput,
    UpdateInput,
    describe_claim,
    describe_update,
)
from awareness.protocol.board.overview import BoardInput, describe_page
from awareness.protocol.board.posting import PostInput, describe_posting
from awareness.protocol.board.runs import LogsInput, RunReply, describe_logs, describe_run
from awareness.protocol.board.squad import (
    CommentInput,
    DecisionInput,
    describe_account,
    describe_decision,
)
from awareness.protocol.board.tasks import (
    DETAIL_CHARS,
    describe_comment,
    describe_entry,
    describe_task,
    unless_empty,
)
from awareness.protocol.fields import Choice, Count, Events, Text
from awareness.workflows import board as workflows
from memories.models import Memory
from memories.search import budget
from squads.board import leading, past, rows
from squads.board import queries as board
from squads.models import Task
from squads.runs import reading
from squads.runs.account import account_of

ACTIONS = ("update", "next", "create", "get", *leading.OPERATIONS, "logs")
ACTION_ALIASES = {"edit": "update", "claim_next": "next", "add": "create", "history": "get"}
# Hosts give up on a call after 60 seconds, and a task claimed after that would have no worker.
LONGEST_WAIT = 45
_ENTRIES_SHOWN = 20
_COMMENTS_SHOWN = 10
_RUNS_SHOWN = 3
_FILES_SHOWN = 20
_CONCERNS_SHOWN = 10
_REASON_CHARS = 300
_ACCOUNT_SHARE = 4


class TaskToolInput(UpdateInput, ClaimInput):
    aliases = {"task_id": ("id",), "for_role": ("for",)}

    action = Choice(ACTIONS, ACTION_ALIASES, default="update")
    task_id = Text()
    tasks = Events(help_text=PostInput.tasks.help_text)
    wait_seconds = Count(0, LONGEST_WAIT, default=0, help_text="How long to wait for a task.")
    text = Text(max_length=DETAIL_CHARS, help_text="A comment.")


def list_tasks(call: Call) -> Result:
    memory, given = call.memory(), BoardInput.parse(call.budgeted())
    room = given.token_budget * budget.BYTES_PER_TOKEN // _ACCOUNT_SHARE
    beside = {} if given.offset else {"squad": account_within(memory, room)}
    page = board.read_page(memory, given.selection())
    return {**describe_page(page, given, budget.size_of(beside)), **beside}


def account_within(memory: Memory, room: int) -> Result:
    """Of the squad, in so many bytes. `more` counts what is left out."""
    whole: Any = describe_account(account_of(memory, needs_workers=False), _CONCERNS_SHOWN)
    lists = {name: whole[name] for name in ("needs_you", "stuck", "workers")}
    shown = budget.in_turns(lists, room)
    more = {x: len(lists[x]) - len(shown[x]) + whole["more"].get(x, 0) for x in lists}
    return unless_empty(shown | {"more": unless_empty(more)})


def use_task(call: Call) -> Result:
    # A model fills in what it has nothing to say about with "" or false, which must clear nothing.
    arguments = {name: value for name, value in call.arguments.items() if value not in ("", [])}
    given = TaskToolInput.parse(arguments)
    if not given.review:
        arguments.pop("review", None)
    reads = given.action in ("get", "logs")
    caller, memory = call.caller, call.memory(Right.READ if reads else Right.WRITE)
    if given.action == "create":
        posted = PostInput.parse(arguments)
        return describe_posting(workflows.post_tasks(caller, memory, posted.new_tasks()), posted)
    if given.action == "next":
        outcome = workflows.claim_next(caller, memory, given.next_task())
        call.hold.undo += workflows.undoing(caller, memory, outcome)
        return describe_claim(outcome, given, call.hold)
    if not given.task_id:
        raise Invalid('task_id: required. To claim whichever task is ready, use action "next".')
    if given.action == "update":
        return update_task(call, memory, given.task_id, arguments)
    if operation := leading.OPERATIONS.get(given.action):
        shape = CommentInput if operation is leading.comment else DecisionInput
        task = operation(caller, memory, given.task_id, shape.parse(arguments).word())
        return describe_decision(task, memory.redactions)
    now = board.settle(memory).now
    task = rows.find_task(memory, given.task_id)
    return _logs(call, memory, task) if given.action == "logs" else _whole(memory, task, now)


def update_task(call: Call, memory: Memory, task_id: object, arguments: object) -> Result:
    given = UpdateInput.parse(arguments)
    outcome = workflows.update_task(call.caller, memory, task_id, given.update())
    call.hold.undo += workflows.undoing(call.caller, memory, outcome)
    return describe_update(outcome, given)


def _logs(call: Call, memory: Memory, task: Task) -> Result:
    """The end of the last run's log, unless `after` says where to start."""
    given, tokens = (
        LogsInput.parse(call.arguments),
        TaskToolInput.parse(call.budgeted()).token_budget,
    )
    after, room = given.position() if given.after else None, tokens * budget.BYTES_PER_TOKEN
    chars = min(room, reading.CHARS_PER_PART)
    while True:
        part = reading.read_logs(memory, task, after, claim=given.claim, chars=chars)
        if (size := budget.size_of(reply := describe_logs(task, part))) <= room or chars == 1:
            return reply
        chars = max(chars * room // size * 9 // 10, 1)


def _whole(memory: Memory, task: Task, now: datetime) -> Result:
    entries = [*board.history(memory, task).reverse()[:_ENTRIES_SHOWN]]
    history = [describe_entry(entry) for entry in reversed(entries)]
    for each in history:
        each.pop("handoff", None)
        each.pop("result", None)
        each.pop("comment", None)
        if "reason" in each:
            each["reason"] = clip(each["reason"], _REASON_CHARS)
    comments = [*past.comments_on(memory, task).reverse()[:_COMMENTS_SHOWN]][::-1]
    newest = [*reading.runs_of(memory, task).reverse()[:_RUNS_SHOWN]][::-1]
    runs = [_in_short(describe_run(each, now)) for each in reading.timed(memory, task, newest)]
    more = unless_empty({"comments": [*map(describe_comment, comments)], "runs": runs})
    return {**describe_task(task), "history": history, **more}


def _in_short(run: RunReply) -> Result:
    """The task has its answer as the result."""
    short: dict[str, Any] = {x: y for x, y in run.items() if x not in ("answer", "commits")}
    for name in short.keys() & {"files", "denied"}:
        left_out = len(short[name][_FILES_SHOWN:])
        short[name] = short[name][:_FILES_SHOWN] + [f"and {left_out} more"] * bool(left_out)
    if output := run.get("check", {}).get("output"):
        short["check"] = {**run["check"], "output": output[-_REASON_CHARS:]}
    return short
