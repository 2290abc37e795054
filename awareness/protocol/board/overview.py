"""The board as a page, and its log as a stream."""

from typing import NotRequired, TypedDict

from awareness.core.cleaning import dump_json_line
from awareness.core.errors import Invalid
from awareness.protocol.board.tasks import (
    PRIORITY_ALIASES,
    TaskReply,
    describe_entry,
    describe_task,
    priority_of,
)
from awareness.protocol.fields import Budget, Choice, Count, Identifier, Input, Offset, Text
from awareness.protocol.knowledge.cards import LEVELS, LISTED_CHARS
from memories.search import budget
from squads.board.queries import LogPart, Page, Selection
from squads.board.transitions import ALIASES, UNDER_WAY, Action, Status
from squads.models import Task

PAGE = 200
TOKENS_PER_TASK = 75
# How many characters of each long text to show, when the tasks do not fit the budget whole.
_CROWDED = (LISTED_CHARS, 400, 120, 40, 0)
_EVENT_NAMES: dict[str, str] = {Action.CREATED: "task_created", Action.DELETED: "task_deleted"}
# The SDKs ask only for pending and in_progress, and would never see a claimed task.
_GROUPS: dict[str, list[str]] = {"in_progress": [*UNDER_WAY], "all": [*Status]}


class BoardBudget(Budget):
    # Room for any one task in its shortest form, so that every page moves on.
    LEAST = 1500


class BoardInput(Input):
    limit = Count(1, 500, default=PAGE)
    offset = Offset()
    status = Text(help_text="One or several, with commas. Every status, by default.")
    priority = Choice(LEVELS, required=False, aliases=PRIORITY_ALIASES)
    user_id = Identifier(default="")
    token_budget = BoardBudget(required=False)

    def selection(self) -> Selection:
        priority = priority_of(self.priority) if self.priority else None
        return Selection(self.limit, self.offset, _statuses(self.status), priority, self.user_id)


class BoardReply(TypedDict):
    action_items: list[TaskReply]
    # Of the tasks that pass the filters, on every page.
    total: int
    # Of the whole board, by status.
    totals: dict[str, int]
    next_offset: NotRequired[int]
    # Stream from here to miss no change since this page was read.
    last_event_id: int


def describe_page(page: Page, given: BoardInput, beside: int = 0) -> BoardReply:
    """`beside` is the bytes of the budget that the caller needs for itself."""
    tokens = given.token_budget or TOKENS_PER_TASK * max(given.limit, PAGE)
    reply = BoardReply(
        action_items=[],
        total=page.total,
        totals={status: page.state.totals[status] for status in Status.values},
        next_offset=given.offset + given.limit,
        last_event_id=page.state.last_entry,
    )
    room = tokens * budget.BYTES_PER_TOKEN - budget.size_of(reply) - beside
    reply["action_items"] = _fit(page.tasks, room)
    reply["next_offset"] = given.offset + len(reply["action_items"])
    if reply["next_offset"] >= page.total or not page.tasks:
        del reply["next_offset"]
    return reply


def parse_event_id(text: str) -> int | None:
    if text and not (text.isdecimal() and len(text) < 19):
        raise Invalid("Last-Event-ID: must be the id of an event of this stream, or 0 for all.")
    return int(text) if text else None


def as_events(part: LogPart, after: int | None) -> str:
    """Server-sent events, for a client that had seen the log up to `after`."""
    position = part.watch.after
    if part.was_ahead:
        return _frame(position, "resync", {"notice": "Read the board again."})
    if after is None:
        # The id lets a client that has seen no event yet resume from here.
        return f"retry: 1000\nid: {position}\n\n"
    frames = []
    for entry, task in part.entries:
        data = {**describe_entry(entry), "task": task and describe_task(task, _CROWDED[1])}
        frames.append(_frame(entry.number, _EVENT_NAMES.get(entry.action, "task_updated"), data))
    return "".join(frames) or ": idle\n\n"


def _frame(number: int, name: str, data: object) -> str:
    return f"id: {number}\nevent: {name}\ndata: {dump_json_line(data)}\n\n"


def _statuses(names: str) -> list[str]:
    statuses: list[str] = []
    for name in names.lower().replace(",", " ").split():
        statuses += _GROUPS.get(name, [ALIASES.get(name, name)])
    if not set(statuses) <= set(Status):
        raise Invalid(f"status: must be one of {', '.join(Status)}.")
    return statuses


def _fit(tasks: list[Task], room: int) -> list[TaskReply]:
    """Say less of every task before leaving any out."""
    for chars, compact in [(LISTED_CHARS, False), *((chars, True) for chars in _CROWDED)]:
        shown = budget.leading((describe_task(x, chars, compact=compact) for x in tasks), room)
        if len(shown) == len(tasks):
            break
    return shown
