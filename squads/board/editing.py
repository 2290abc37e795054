"""Change what a task asks for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict
from uuid import UUID

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Conflict
from memories.knowledge.origin import NOBODY, Origin, stamp
from memories.lineage.contributions import Traced
from memories.models import Memory
from squads.board import dependencies, vectors
from squads.board import queries as board
from squads.board.ledger import Ledger, open_ledger
from squads.board.paths import HeldPaths
from squads.board.transitions import FENCES, UNDER_WAY
from squads.models import Entry, Task

TRACED = Traced(
    Task,
    dict.fromkeys(("title", "detail", "context", "estimated_effort", "visibility"), ""),
    ("priority",),
)
# These reach the agent that takes the task, or set its terms, so whoever changes them steers it.
_STEERING = frozenset({"title", "detail", "context", "depends_on", "review", "for_role", "touches"})


class Edit(TypedDict, total=False):
    """What is left out stays as it is."""

    title: str
    detail: str
    context: str
    estimated_effort: str
    visibility: str
    priority: int
    depends_on: Sequence[str | UUID]
    review: bool
    for_role: str
    touches: list[str]


def edit(
    caller: Caller,
    memory: Memory,
    task_id: object,
    fields: Edit,
    version: int | None = None,
    origin: Origin = NOBODY,
) -> Task:
    """With a version, it is refused if another has changed one of the same fields since."""
    caller.require(Right.WRITE)
    fields = memory.redact(fields)
    source = stamp(
        caller, memory, replace(origin, agent_role=memory.redactor().text(origin.agent_role))
    )
    with open_ledger(memory, caller) as ledger:
        task = ledger.find_task(task_id)
        before = TRACED.read(task)
        apply_edit(ledger, task, fields, version=version, agent_role=source["agent_role"])
        if said := {x: value for x, value in TRACED.read(task).items() if value != before[x]}:
            TRACED.note(task, before, said, source, is_edit=True, number=task.version)
    return task


def apply_edit(
    ledger: Ledger, task: Task, fields: Edit, *, version: int | None = None, agent_role: str = ""
) -> None:
    changes: dict[str, Any] = dict(fields)
    if "depends_on" in fields:
        changes |= dependencies.columns_for(ledger, task, fields["depends_on"])
    changed = sorted(name for name in fields if not _is_same(getattr(task, name), changes[name]))
    if not changed:
        return
    kept = {*fields, *([] if "depends_on" in changed else ["blocked_by"])}.difference(changed)
    changes = {name: value for name, value in changes.items() if name not in kept}
    if changes.get("touches") and task.status in UNDER_WAY:
        HeldPaths.on(ledger.memory, but=task).require_free(changes["touches"])
    if changes.get("review"):
        if task.stage in FENCES:
            raise Conflict("review: too late, since the task is being merged.")
        # Nobody has approved it.
        changes["awaits_merge"] = False
    if version is not None and version != task.version:
        _require_no_clash(ledger, task, changed, version)
    if ledger.caller and _STEERING.intersection(changed):
        changes["editor_ids"] = sorted({*task.editor_ids, ledger.caller.actor_id})
    ledger.update(task, changes | {"version": task.version + 1})
    if {"title", "detail"}.intersection(changed):
        vectors.drop(ledger.memory, task)
        vectors.queue(ledger.memory, [task])
    details = {"fields": changed, "version": task.version}
    ledger.log(task, Entry.Action.EDITED, agent_role=agent_role, details=details)


def _is_same(stored: object, wanted: object) -> bool:
    """A form sends a list in an order of its own, and a text with line ends of its own."""
    if isinstance(stored, list) and isinstance(wanted, list):
        return set(stored) == set(wanted)
    if isinstance(stored, str) and isinstance(wanted, str):
        return stored.strip().splitlines() == wanted.strip().splitlines()
    return stored == wanted


def _require_no_clash(ledger: Ledger, task: Task, changed: list[str], version: int) -> None:
    edits = board.history(ledger.memory, task).filter(action=Entry.Action.EDITED)
    since = {
        name for x in edits.filter(details__version__gt=version) for name in x.details["fields"]
    }
    if version > task.version or since.intersection(changed):
        raise Conflict(
            f"version: someone else has edited this task, which is now at version {task.version}. "
            "Read it again, then repeat your edit.",
            plainly="Someone else has edited this task. Reload it, then repeat your edit.",
        )
