"""The board as a page, and its log as a stream."""

from typing import Any, NotRequired, TypedDict

from awareness.core.cleaning import dump_json_line
from awareness.core.errors import Invalid
from awareness.protocol.board.tasks import (
    STATUS_ALIASES,
    TaskReply,
    describe_entry,
    describe_task,
    priority_of,
)
from awareness.protocol.fields import Budget, Choice, Count, Input, Offset, Text
from awareness.protocol.knowledge.cards import LEVEL_ALIASES, LEVELS, LISTED_CHARS
from memories.models import Memory
from memories.search import budget
from squads.board import queries as board
from squads.models import Entry, Task

PAGE = 200
TOKENS_PER_TASK = 75
ENTRIES_PER_BATCH = 200
# How many characters of each long text to show, when the tasks do not fit the budget whole.
_CROWDED = (LISTED_CHARS, 400, 120, 40, 0)
_EVENT_NAMES: dict[str, str] = {
    Entry.Action.CREATED: "task_created",
    Entry.Action.DELETED: "task_deleted",
}


class BoardBudget(Budget):
    # Room for any one task in its shortest form, so that every page moves on.
    LEAST = 1500


class BoardInput(Input):
    limit = Count(1, 500, default=PAGE)
    offset = Offset()
    status = Text(help_text="One or several, with commas. Every status, by default.")
    priority = Choice(LEVELS, required=False, aliases=LEVEL_ALIASES)
    user_id = Text(default="")
    token_budget = BoardBudget(required=False)


class BoardReply(TypedDict):
    action_items: list[TaskReply]
    # Of the tasks that pass the filters, on every page.
    total: int
    # Of the whole board, by status.
    totals: dict[str, int]
    next_offset: NotRequired[int]
    # Stream from here to miss no change since this page was read.
    last_event_id: int


def read_board(memory: Memory, body: Any) -> BoardReply:
    given = BoardInput.parse_untyped(body)
    tokens = given.pop("token_budget", TOKENS_PER_TASK * max(given["limit"], PAGE))
    level, statuses = given.pop("priority", ""), _statuses(given.pop("status", ""))
    priority = priority_of(level) if level else None
    page = board.read_page(memory, statuses=statuses, priority=priority, **given)
    reply = BoardReply(
        action_items=[],
        total=page.total,
        totals={status: page.state.totals[status] for status in Task.Status.values},
        next_offset=given["offset"] + given["limit"],
        last_event_id=page.state.last_entry,
    )
    reply["action_items"] = _fit(
        page.tasks, tokens * budget.BYTES_PER_TOKEN - budget.size_of(reply)
    )
    reply["next_offset"] = given["offset"] + len(reply["action_items"])
    if reply["next_offset"] >= page.total or not page.tasks:
        del reply["next_offset"]
    return reply


def stream_batch(memory: Memory, last_event_id: str) -> tuple[str, int]:
    """Server-sent events for what followed that id, and the id that they end at."""
    if last_event_id and not (last_event_id.isdecimal() and len(last_event_id) < 19):
        raise Invalid("Last-Event-ID: must be the id of an event of this stream, or 0 for all.")
    newest = board.settle(memory).last_entry
    position = int(last_event_id or newest)
    if position > newest:
        # The client is ahead of the log, as after a restore from a backup.
        return _frame(newest, "resync", {"notice": "Read the board again."}), newest
    frames = []
    entries = board.entries_after(memory, position, ENTRIES_PER_BATCH) if position < newest else []
    for entry, task in entries:
        data = {**describe_entry(entry), "task": task and describe_task(task, _CROWDED[1])}
        frames.append(_frame(entry.number, _EVENT_NAMES.get(entry.action, "task_updated"), data))
        position = entry.number
    # The id lets a client that has seen no event yet resume from here.
    idle = ": idle\n\n" if last_event_id else f"retry: 1000\nid: {position}\n\n"
    return "".join(frames) or idle, position


def _frame(number: int, name: str, data: Any) -> str:
    return f"id: {number}\nevent: {name}\ndata: {dump_json_line(data)}\n\n"


def _statuses(names: str) -> list[str]:
    # The SDKs ask only for pending and in_progress, and would never see a claimed task.
    several: dict[str, Any] = {"in_progress": [*Task.UNDER_WAY], "all": Task.Status.values}
    statuses: list[str] = []
    for name in names.lower().replace(",", " ").split():
        statuses += several.get(name, [STATUS_ALIASES.get(name, name)])
    if not set(statuses) <= set(Task.Status.values):
        raise Invalid(f"status: must be one of {', '.join(Task.Status.values)}.")
    return statuses


def _fit(tasks: list[Task], room: int) -> list[TaskReply]:
    """Say less of every task before leaving any out."""
    for chars, compact in [(LISTED_CHARS, False), *((chars, True) for chars in _CROWDED)]:
        shown = budget.leading((describe_task(x, chars, compact=compact) for x in tasks), room)
        if len(shown) == len(tasks):
            break
    return shown
