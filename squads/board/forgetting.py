"""Delete tasks, and take deleted sources' words out of the rest. Hold the whole memory's lock."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from awareness.accounts.callers import Caller
from memories.events.amending import rewrite_event
from memories.events.deletion import blank_out, erase, remove_events
from memories.lineage import undoing
from memories.lineage.report import Item, Reason, Report
from memories.lineage.sources import Sources
from memories.lineage.undoing import UNTITLED, Undone
from memories.models import Event, Memory
from squads.board import dependencies, vectors
from squads.board.editing import TRACED
from squads.board.ledger import BLOCKED_AND_RELEASED, Ledger, open_ledger
from squads.board.rows import all_entries
from squads.board.transitions import ENDINGS, REOPENINGS, Action
from squads.models import Entry, Task
from squads.runs import forgetting as runs

_UNSAID: dict[str, Any] = {"result": "", "reason": "", "handoff": {}}
_NO_WORDS: dict[str, Any] = {
    "details": {},
    "note_id": None,
    "source_event_id": None,
    "session_id": "",
    "user_id": "",
}
_IN_THE_PROMPT = ("title", "detail", "context")
_NOTHING_ASKED = "What this task asked for was deleted."


def forget(
    caller: Caller, memory: Memory, named: Collection[UUID], sources: Sources, report: Report
) -> None:
    with open_ledger(memory, caller) as ledger:
        theirs = all_entries(memory).filter(Q(note_id__in=sources.event_ids) | sources.wrote)
        notes = _notes_of(theirs)
        for task_id in runs.forget_words(memory, theirs, sources):
            report.changed.update([] if task_id in named else [Item(TRACED.kind, task_id)])
        for entry in theirs.exclude(task_id__in=named):
            if _unsay(ledger, entry):
                report.changed.add(Item(TRACED.kind, entry.task_id))

        ids = undoing.touched(memory, TRACED, sources).difference(named)
        reports = all_entries(memory).filter(task_id__in=ids).exclude(note_id=None)
        worked_on = set(reports.values_list("task_id", flat=True))
        shared = undoing.shared(memory, ids, sources) | worked_on
        emptied = ids - shared
        for undone in undoing.undo_each(memory, TRACED, shared, sources):
            if undone.has_words or undone.row.id in worked_on:
                _rewrite(ledger, undone)
                undone.note_kept(report)
                if undone.replay.is_changed and undone.row.id in worked_on:
                    report.remaining.setdefault(undone.item, Reason.WORKED_ON)
            else:
                emptied.add(undone.row.id)
        _delete(ledger, {*named, *emptied})
        report.note_removed(TRACED.kind, emptied)

    of_tasks = all_entries(memory).filter(task_id__in={*named, *emptied})
    # Those among the deleted events go with them.
    remove_events(memory, list({*notes, *_notes_of(of_tasks)}.difference(sources.events)))
    of_tasks.update(**_NO_WORDS, agent_role="")


def _notes_of(entries: QuerySet[Entry]) -> list[UUID]:
    return [each for each in entries.values_list("note_id", flat=True) if each]


def _delete(ledger: Ledger, ids: set[UUID]) -> None:
    for task in ledger.tasks.filter(id__in=ids).defer("detail", "context", "result"):
        ledger.state.totals[task.status] -= 1
        ledger.free_paths(task)
        ledger.log(task, Action.DELETED)
    if ids:
        runs.delete_of(ledger.memory, ids)
        erase(ledger.memory, Task, ids)
        dependencies.release_dependents(ledger, ids)


def _unsay(ledger: Ledger, entry: Entry) -> bool:
    """Where its words still stand on the task, those that they replaced return."""
    said = entry.details
    blank_out(ledger.memory, entry, **_NO_WORDS)
    if not said:
        return False
    task = ledger.tasks.get(id=entry.task_id)
    if standing := sorted(name for name in _UNSAID if said.get(name) == getattr(task, name)):
        ledger.update(task, {name: _said_before(ledger, task, name) for name in standing})
        ledger.log(task, Action.EDITED, details={"fields": standing})
    return True


def _said_before(ledger: Ledger, task: Task, name: str) -> Any:
    """A reason lasts as long as its status, a result until the next try, and a handoff for good."""
    entries = all_entries(ledger.memory).filter(task_id=task.id).reverse()
    ends = {
        "reason": entries.exclude(status=task.status),
        "result": entries.filter(action__in=REOPENINGS),
    }
    if name in ends and (end := ends[name].first()):
        entries = entries.filter(number__gt=end.number)
    earlier = entries.filter(details__has_key=name).first()
    return earlier.details[name] if earlier else _UNSAID[name]


def _rewrite(ledger: Ledger, undone: Undone) -> None:
    task: Task = undone.row
    changes, left = dict(undone.changes), undone.replay.new
    if not left["title"]:
        changes["title"] = UNTITLED
    if not (left["title"] or left["detail"] or task.status in ENDINGS):
        # No agent should be sent to do it.
        changes |= BLOCKED_AND_RELEASED | {"reason": _NOTHING_ASKED}
    if edited := sorted(changes.keys() & TRACED.fields):
        changes["version"] = task.version + 1
    if changes.keys() & _IN_THE_PROMPT:
        # A log repeats what its agent was asked, and a branch is named after the title.
        runs.forget_what_was_asked(ledger.memory, task, title_too="title" in changes)
        changes |= {"branch": ""} if "title" in changes else {}
    if not (left["title"] or left["detail"]):
        for entry in all_entries(ledger.memory).filter(task_id=task.id, action=Action.COMMENTED):
            blank_out(ledger.memory, entry, **_NO_WORDS)
    ledger.update(task, changes)
    if edited:
        ledger.log(task, Action.EDITED, details={"fields": edited, "version": task.version})
        vectors.drop(ledger.memory, task)
        vectors.queue(ledger.memory, [task])
    _retitle_notes(ledger.memory, undone)


def _retitle_notes(memory: Memory, undone: Undone) -> None:
    """Each opens with the title that the task had then, as in "Task done: Fix the login"."""
    titles = {old["title"] or UNTITLED: new["title"] or UNTITLED for old, new in undone.states}
    notes = all_entries(memory).filter(task_id=undone.row.id).values("note_id")
    for note in memory.rows(Event).filter(id__in=notes):
        opening, colon, rest = note.content.partition(": ")
        if old := max((x for x in titles if f"{rest}\n".startswith(f"{x}\n")), key=len, default=""):
            rewrite_event(memory, note, opening + colon + titles[old] + rest.removeprefix(old))
