"""Post a task, or change what it asks for."""

from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.urls import reverse

from awareness.accounts.callers import Right
from awareness.core.ids import parse_id
from awareness.dashboard import forms
from awareness.dashboard.board import seen, wording
from awareness.dashboard.board.panel import task_page
from awareness.dashboard.board.views import back_on_board, show_board
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import OPTIONS_SHOWN, MemoryVisit
from awareness.protocol.board.moves import UpdateInput
from awareness.protocol.board.posting import PostInput
from awareness.protocol.fields import Input, Text
from awareness.workflows.board import hold_task, post_tasks, update_task
from awareness.workflows.task_sheets import last_to_change
from squads.board import queries as board
from squads.board.state import BoardState
from squads.models import Task


class FindInput(Input):
    q = Text(default="")
    besides = Text(default="")


@memory_page
def new_task(visit: MemoryVisit) -> HttpResponse:
    if not visit.posted:
        return _form(visit, board.settle(visit.memory), None)
    fields: dict[str, Any] = {name: visit.form.get(name) for name in _values(Task())}
    fields["depends_on"] = [*map(forms.as_typed, visit.request.POST.getlist("depends_on"))]
    ((new, origin),) = PostInput.parse({**fields, "agent_role": seen.role_of(visit)}).new_tasks()
    posting = post_tasks(visit.caller, visit.memory, [(replace(new, must_be_new=True), origin)])
    message = f"The task is posted. {posting.notice}".strip()
    return back_on_board(
        visit, message, "task", posting.tasks[0].task.id, warns=bool(posting.notice)
    )


@memory_page
def edit_task(visit: MemoryVisit, task_id: str) -> HttpResponse:
    if not visit.posted:
        return task_page(visit, task_id, _form)
    visit.caller.require(Right.WRITE)
    task = hold_task(visit.memory, task_id)
    values = _values(task)
    if forms.SEEN not in visit.form:
        # A script has not cleared the terms by leaving them out.
        values = {name: values[name] for name in ("title", "detail", "priority", "depends_on")}
    changed = visit.changes(values, lambda _: last_to_change(visit.memory, task, by_edit=True))
    # The API takes an empty title or list of paths as absent.
    changed |= {x: empty for x, empty in (("title", " "), ("touches", [])) if changed.get(x) == ""}
    given = {**changed, "version": visit.form.get("version"), "agent_role": seen.role_of(visit)}
    after = update_task(visit.caller, visit.memory, task.id, UpdateInput.parse(given).update()).task
    message = "Saved." if after.version > task.version else f"{wording.named(task)} is unchanged."
    return back_on_board(visit, message, "task", task.id)


@memory_page
def find_tasks(visit: MemoryVisit) -> HttpResponse:
    """Those that a task could depend on, the unfinished first."""
    given = FindInput.parse(visit.query)
    tasks = board.titled(board.list_tasks(visit.memory), given.q)
    found = tasks.exclude(id=parse_id(given.besides)).only("title", "finished_at", "status")
    return visit.options(map(_choice, found[: OPTIONS_SHOWN + 1]))


def _form(visit: MemoryVisit, state: BoardState, task: Task | None) -> HttpResponse:
    needs = board.list_tasks(visit.memory).filter(id__in=task.depends_on if task else [])
    find_url = reverse("find_tasks", args=[visit.memory.id])
    return show_board(
        visit,
        state,
        "task_form",
        task=task,
        values=_values(task or Task()),
        needs=[_choice(each) for each in needs.only("title", "finished_at", "status")],
        find_url=f"{find_url}?besides={task.id}" if task else find_url,
        priorities=Task.Priority.labels,
    )


def _values(task: Task) -> dict[str, Any]:
    return {
        # A browser takes the line breaks out of a field of one line.
        "title": task.title.replace("\r", "").replace("\n", ""),
        "detail": task.detail,
        "context": task.context,
        "priority": task.get_priority_display(),
        "depends_on": [str(each) for each in task.depends_on],
        "review": task.review,
        "for_role": task.for_role,
        "touches": "\n".join(task.touches),
    }


def _choice(task: Task) -> tuple[object, str]:
    return task.id, f"{task.title} ({task.status})" if task.finished_at else task.title
