"""The task board, and the panel beside it."""

from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from awareness.core.cleaning import clean_text
from awareness.core.errors import Conflict
from awareness.dashboard.pages import MemoryVisit, by_htmx, memory_page
from awareness.protocol.board.moves import LONGEST_LEASE, MoveInput, UpdateInput
from awareness.protocol.board.overview import as_events, parse_event_id
from awareness.protocol.board.posting import PostInput
from awareness.protocol.board.squad import DecisionInput
from awareness.protocol.fields import Count, Input, Text
from awareness.protocol.waiting import stream_part, stream_position
from awareness.workflows.board import Update, delete_task, post_tasks, update_task
from memories.knowledge.origin import Origin
from squads.board import leading
from squads.board import queries as board
from squads.board.obstacles import Loss, Lost
from squads.board.transitions import FREE, UNDER_WAY, Stage, Status, moves_from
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
    after = parse_event_id(stream_position(visit.request))
    part = board.read_log(visit.memory, after)
    return stream_part(visit.request, as_events(part, after), part.watch)


@memory_page
def new_task(visit: MemoryVisit) -> HttpResponse:
    if not visit.posted:
        return _panel(visit, "task_form", **_choices(visit, None))
    wanted = PostInput.parse(_fields(visit)).new_tasks()
    (posted,) = post_tasks(visit.caller, visit.memory, wanted).tasks
    return _changed(visit, posted.task.id)


@memory_page
def one_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    return _task_panel(visit, task_id)


@memory_page
def edit_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    task = board.get_task(visit.memory, task_id)
    if not visit.posted:
        return _panel(visit, "task_form", task=task, **_choices(visit, task))
    fields = _fields(visit)
    # A browser takes the line breaks out of a field of one line.
    if fields["title"] == task.title.replace("\r", "").replace("\n", ""):
        del fields["title"]
    update_task(visit.caller, visit.memory, task.id, UpdateInput.parse(fields).update())
    return _changed(visit, task.id)


@require_POST
@memory_page
def change_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    """Move, attest or delete it, or act on it as a lead."""
    caller, memory, form = visit.caller, visit.memory, visit.form
    if "delete" in form:
        delete_task(caller, memory, task_id)
        return visit.done("The task is deleted.", "board")
    if operation := leading.OPERATIONS.get(form.get("decision", "")):
        said = {name: form.get(name) for name in ("reason", "force")}
        word = DecisionInput.parse({**said, "agent_role": _role(visit)}).word()
        operation(caller, memory, task_id, word)
        return _changed(visit, task_id)
    names = ("status", "expect_status", "reason", "force")
    move = MoveInput.parse({name: form.get(name) for name in names}).move()
    if "reopen" in form:
        move = replace(move, status=Status.OPEN)
    elif "attest" in form:
        move = replace(move, status="", verified_by=_role(visit))
    elif move.claims:
        # Nobody renews a lease by hand.
        move = replace(move, lease_seconds=LONGEST_LEASE)
    outcome = update_task(caller, memory, task_id, Update(move, Origin(agent_role=_role(visit))))
    if isinstance(outcome, Lost):
        raise Conflict(_why_not(outcome, move.expected))
    return HttpResponse(status=204) if "dragged" in form else _changed(visit, task_id)


def _columns(visit: MemoryVisit) -> dict[str, Any]:
    given = ColumnsInput.parse(visit.query)
    chosen = board.Selection(given.limit, in_title=given.q)
    pages = {x: board.read_page(visit.memory, replace(chosen, statuses=[x])) for x in Status}
    # The one that was read first, so that the stream misses no change to any column.
    state = next(iter(pages.values())).state
    return {
        "columns": pages.items(),
        "free": FREE,
        "last_event_id": state.last_entry,
        "is_empty": not +state.totals,
        "more": min(given.limit * 2, MOST_PER_COLUMN) if given.limit < MOST_PER_COLUMN else 0,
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
        moves=moves_from(task.status),
        is_free=task.status in FREE,
        in_review=task.stage == Stage.REVIEW,
        asks=task.stage == Stage.QUESTION,
        overrules=_what_force_overrules(visit, task),
    )


def _what_force_overrules(visit: MemoryVisit, task: Task) -> str:
    if task.lease_expires_at and (task.stage or task.holder_id != visit.caller.actor_id):
        return "Overrule the holder"
    if task.blocked_by:
        return "Mark it done though it waits for others"
    has_terms = task.for_role or task.touches or task.awaits_merge
    return "Overrule its role, paths or merge" if has_terms and not task.lease_expires_at else ""


def _panel(visit: MemoryVisit, name: str, **context: Any) -> HttpResponse:
    if by_htmx(visit.request):
        return visit.render(f"parts/{name}", **context)
    return visit.render("board", panel=f"dashboard/parts/{name}.html", **_columns(visit), **context)


def _changed(visit: MemoryVisit, task_id: object) -> HttpResponse:
    if not by_htmx(visit.request):
        return visit.done("Saved.", "task", task_id)
    return trigger_client_event(_task_panel(visit, task_id), "board-changed")


def _fields(visit: MemoryVisit) -> dict[str, object]:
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


def _why_not(lost: Lost, expected: str) -> str:
    holder, status = lost.task.holder_role or "Another agent", lost.task.status
    match lost.loss:
        case Loss.STATUS if expected == status:
            return "Only an open task can be claimed. Reopen it first."
        case Loss.STATUS:
            by = f" by {holder}" if status in UNDER_WAY else ""
            return f"Someone got there first: the task is now {status}{by}."
        case Loss.HOLDER:
            return f"{holder} holds this task. Open it to overrule them, or move it to Open."
        case Loss.BLOCKED:
            return f"It waits for: {', '.join(each.title for each in lost.blockers)}."
        case Loss.REVIEW:
            return "The task waits for its review. Open it to approve or reject it."
    return lost.message
