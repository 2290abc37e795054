"""One task, in the panel beside the board: its runs, its comments and its history."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from django.http import HttpResponse

from awareness.core.errors import NotFound
from awareness.dashboard.board.controls import Controls
from awareness.dashboard.board.views import show_board
from awareness.dashboard.pages import memory_page
from awareness.dashboard.replies import by_script
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.fields import Count, Input
from awareness.workflows import task_sheets
from squads.board import graph, past, rows
from squads.board import queries as board
from squads.board.state import BoardState
from squads.board.transitions import UNDER_WAY
from squads.models import Task
from squads.runs import logs, reading

_LOG_CHARS = 20_000
_ENTRIES = 20
_COMMENTS = 10
_LINKED_TASKS = 10


class LogInput(Input):
    claim = Count(0, 2**31 - 1, default=0)


@memory_page
def one_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    return task_page(visit, task_id, _sheet)


@memory_page
def one_run(visit: MemoryVisit, task_id: str) -> HttpResponse:
    """Reports add nothing to the board's stream, so the panel asks for this while work goes on."""
    now = board.settle(visit.memory).now
    try:
        task = rows.find_task(visit.memory, task_id)
    except NotFound:
        if by_script(visit.request):
            return HttpResponse(status=204)
        raise
    return visit.render("board/run", task=task, **_run(visit, task, now))


@memory_page
def whole_log(visit: MemoryVisit, task_id: str) -> HttpResponse:
    task, claim = rows.find_task(visit.memory, task_id), LogInput.parse(visit.query).claim
    start = reading.Position(claim, 0) if claim else None
    part = reading.read_logs(visit.memory, task, start, claim=claim, chars=logs.MOST_BYTES)
    text = "".join(piece for _, piece in part.pieces)
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


def task_page(
    visit: MemoryVisit, task_id: str, show: Callable[[MemoryVisit, BoardState, Task], HttpResponse]
) -> HttpResponse:
    state = board.settle(visit.memory)
    try:
        task = rows.find_task(visit.memory, task_id)
    except NotFound:
        # It was deleted while its panel was open, and the board behind it must stay live.
        if by_script(visit.request):
            return show_board(visit, state, "gone")
        raise
    return show(visit, state, task)


def _sheet(visit: MemoryVisit, state: BoardState, task: Task) -> HttpResponse:
    memory = visit.memory
    history = visit.paged(board.history(memory, task).reverse(), "history", _ENTRIES)
    comments = visit.paged(past.comments_on(memory, task).reverse(), "comments", _COMMENTS)
    return show_board(
        visit,
        state,
        "task",
        task=task,
        controls=Controls(visit, task),
        needs=visit.paged(graph.needed_by(memory, task), "needs", _LINKED_TASKS),
        dependents=visit.paged(graph.depending_on(memory, [task.id]), "dependents", _LINKED_TASKS),
        history_page=history,
        history=task_sheets.signed(memory, history),
        comments_page=comments,
        comments=task_sheets.signed(memory, comments),
        **_run(visit, task, state.now),
    )


def _run(visit: MemoryVisit, task: Task, now: datetime) -> dict[str, Any]:
    """The latest, or the one that many runs before it."""
    memory = visit.memory
    runs = visit.paged(reading.runs_of(memory, task).reverse(), "run", 1)
    shown = {"runs": runs, "is_live": task.status in UNDER_WAY and runs.previous is None}
    if not runs:
        return shown
    (timed,) = reading.timed(memory, task, runs)
    part = reading.read_logs(memory, task, None, claim=timed.run.claim, chars=_LOG_CHARS)
    log = "".join(piece for _, piece in part.pieces)
    has_others = runs.next is not None or runs.previous is not None
    spent = task_sheets.spent_on(memory, task, now) if has_others else None
    return shown | {
        "timed": timed,
        "run": timed.run,
        "took": _span(task_sheets.time_of(timed, now)),
        "log": log,
        "log_is_cut": part.following.chars > len(log),
        "spent": spent,
        "took_in_all": spent and _span(spent.time),
    }


def _span(time: timedelta) -> str:
    minutes, seconds = divmod(max(round(time.total_seconds()), 0), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
