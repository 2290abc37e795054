"""Needs you: all that waits for a person, each to be settled where it stands."""

from functools import partial

from django.http import HttpResponse

from awareness.dashboard.board.controls import Controls
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.workflows import task_sheets
from awareness.workflows.needs import needs_of, needs_you_count
from squads.board import queries as board
from squads.models import Task

_PER_PAGE = 15


@memory_page
def needs_you(visit: MemoryVisit) -> HttpResponse:
    memory = visit.memory
    state = board.settle(memory)
    page = visit.paged(partial(needs_of, memory), size=_PER_PAGE)
    tasks = [each for each in page if isinstance(each, Task)]
    runs = task_sheets.latest_runs(memory, tasks)
    return visit.render(
        "board/needs_you",
        page=page,
        tasks=[(task, runs.get(task.id), Controls(visit, task)) for task in tasks],
        reviews=page[len(tasks) :],
        count=needs_you_count(memory),
        last_event_id=state.last_entry,
    )
