"""The task board, and the panel beside it."""

from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from awareness.core.cleaning import clean_text
from awareness.core.errors import Conflict
from awareness.dashboard.pages import MemoryVisit, by_htmx, memory_page
from awareness.protocol.board import moves
from awareness.protocol.board.overview import stream_batch
from awareness.protocol.fields import Count, Input, Text
from awareness.protocol.waiting import stream_part, stream_position
from awareness.workflows.forgetting import forget
from memories.events.filters import EventFilter
from squads.board import queries as board
from squads.board.watching import Watch
from squads.models import Task

PER_COLUMN = 25
MOST_PER_COLUMN = 200
_ENTRIES_SHOWN = 100
_CANDIDATES = 100


class ColumnsInput(Input):
    q = Text(default="")
    limit = Count(1, MOST_PER_COLUMN, default=PER_COLUMN)


@memory_page
def whole_board(visit: MemoryVisit) -> HttpResponse:
    return visit.render("board", **_columns(visit))


@memory_page
def columns(visit: MemoryVisit) -> HttpResponse:
    return visit.render("parts/columns", **_columns(visit))


@memory_page
def stream(visit: MemoryVisit) -> HttpResponse:
    text, position = stream_batch(visit.memory, stream_position(visit.request))
    return stream_part(visit.request, text, Watch(visit.memory.id, position))


@memory_page
def new_task(visit: MemoryVisit) -> HttpResponse:
    if not visit.posted:
        return _panel(visit, "task_form", **_choices(visit, None))
    posted: Any = moves.post_tasks(visit.caller, visit.memory, _fields(visit))
    return _changed(visit, posted["id"])


@memory_page
def one_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    return _task_panel(visit, task_id)


@memory_page
def edit_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    task = board.get_task(visit.memory, task_id)
    if not visit.posted:
        return _panel(visit, "task_form", task=task, **_choices(visit, task))
    moves.update_task(visit.caller, visit.memory, task.id, _fields(visit))
    return _changed(visit, task.id)


@require_POST
@memory_page
def change_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    """Move, attest or delete it."""
    caller, memory, form = visit.caller, visit.memory, visit.form
    if "delete" in form:
        forget(caller, memory, EventFilter(ids=[str(board.find_task(memory, task_id).id)]))
        return visit.done("The task is deleted.", "board")
    body: dict[str, Any] = {
        name: form.get(name) for name in ("status", "expect_status", "reason", "force")
    }
    body["agent_role"] = _role(visit)
    if "reopen" in form:
        body["status"] = Task.Status.OPEN
    elif "attest" in form:
        body |= {"status": "", "verified_by": _role(visit)}
    elif body["status"] in Task.UNDER_WAY and body["expect_status"] == Task.Status.OPEN:
        # Nobody renews a lease by hand.
        body["lease_seconds"] = moves.LONGEST_LEASE
    reply: Any = moves.update_task(caller, memory, task_id, body)
    if reply["status"] == "conflict":
        raise Conflict(_why_not(reply, form.get("expect_status")))
    return HttpResponse(status=204) if "dragged" in form else _changed(visit, task_id)


def _columns(visit: MemoryVisit) -> dict[str, Any]:
    given = ColumnsInput.parse_untyped(visit.query)
    wanted = {"limit": given["limit"], "in_title": given["q"]}
    pages = {x: board.read_page(visit.memory, statuses=[x], **wanted) for x in Task.Status}
    state = pages[Task.Status.OPEN].state
    return {
        "columns": pages.items(),
        "last_event_id": state.last_entry,
        "is_empty": not +state.totals,
        "more": min(given["limit"] * 2, MOST_PER_COLUMN) if given["limit"] < MOST_PER_COLUMN else 0,
    }


def _task_panel(visit: MemoryVisit, task_id: object) -> HttpResponse:
    memory = visit.memory
    task = board.get_task(memory, task_id)
    entries = board.history(memory, task)
    return _panel(
        visit,
        "task",
        task=task,
        needs=board.list_tasks(memory).filter(id__in=task.depends_on).only("title", "status"),
        history=entries.reverse()[:_ENTRIES_SHOWN],
        statuses=Task.Status.choices,
        held_by_another=task.lease_expires_at and task.holder_id != visit.caller.actor_id,
    )


def _panel(visit: MemoryVisit, name: str, **context: Any) -> HttpResponse:
    if by_htmx(visit.request):
        return visit.render(f"parts/{name}", **context)
    return visit.render("board", panel=f"dashboard/parts/{name}.html", **_columns(visit), **context)


def _changed(visit: MemoryVisit, task_id: object) -> HttpResponse:
    if not by_htmx(visit.request):
        return visit.done("Saved.", "task", task_id)
    return trigger_client_event(_task_panel(visit, task_id), "board-changed")


def _fields(visit: MemoryVisit) -> dict[str, Any]:
    fields = {name: visit.form.get(name) for name in ("title", "detail", "priority", "version")}
    needs = [clean_text(each) for each in visit.request.POST.getlist("depends_on")]
    return {**fields, "depends_on": needs, "agent_role": _role(visit)}


def _choices(visit: MemoryVisit, task: Task | None) -> dict[str, Any]:
    """What a task could depend on: what it does already, and the newest unfinished tasks."""
    tasks = board.list_tasks(visit.memory).only("title")
    chosen = tasks.filter(id__in=task.depends_on if task else [])
    newest = tasks.filter(finished_at=None).order_by("-id")[:_CANDIDATES]
    candidates = [each for each in dict.fromkeys([*chosen, *newest]) if each != task]
    return {"candidates": candidates, "priorities": Task.Priority.labels}


def _role(visit: MemoryVisit) -> str:
    return visit.member.user.email


def _why_not(lost: dict[str, Any], expected: str | None) -> str:
    holder, status = lost["current_agent_role"] or "Another agent", lost["current_status"]
    match lost["reason"]:
        case "status_changed" if expected == status:
            return "Only an open task can be claimed. Reopen it first."
        case "status_changed":
            by = f" by {holder}" if status in Task.UNDER_WAY else ""
            return f"Someone got there first: the task is now {status}{by}."
        case "held_by_another":
            return f"{holder} holds this task. Open it to overrule them, or move it to Open."
        case "dependencies_not_done":
            return f"It waits for: {', '.join(each['title'] for each in lost['blocked_by'])}."
    return str(lost["message"])
