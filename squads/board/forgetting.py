"""Delete tasks, and take back what was said about tasks. Hold the whole memory's lock."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q

from awareness.accounts.callers import Caller
from memories.events.deletion import remove_events
from memories.models import Memory
from squads.board import dependencies
from squads.board.ledger import Ledger, open_ledger
from squads.board.rows import all_entries
from squads.models import Entry, Task

_UNSAID: dict[str, Any] = {"result": "", "reason": "", "handoff": {}}


def forget(caller: Caller, memory: Memory, chosen: Q, events: Sequence[UUID]) -> int:
    """Delete the chosen tasks, and the results and handoffs that these deleted events hold."""
    entries = all_entries(memory)
    said = entries.filter(Q(note_id__in=events) | Q(source_event_id__in=events))
    with open_ledger(memory, caller) as ledger:
        tasks = list(ledger.tasks.filter(chosen).defer("detail", "context", "result"))
        ids = {task.id for task in tasks}
        ledger.tasks.filter(id__in=ids).delete()
        for task in tasks:
            ledger.state.totals[task.status] -= 1
            ledger.log(task, Entry.Action.DELETED)
        if ids:
            dependencies.release_dependents(ledger, ids)
        for entry in said.exclude(task_id__in=ids):
            _unsay(ledger, ledger.tasks.get(id=entry.task_id), entry)

    of_tasks = entries.filter(task_id__in=ids)
    notes = (said | of_tasks).values_list("note_id", flat=True)
    remove_events(memory, [each for each in notes if each])
    (said | of_tasks).update(details={}, note_id=None, source_event_id=None)
    of_tasks.update(agent_role="")
    return len(tasks)


def _unsay(ledger: Ledger, task: Task, entry: Entry) -> None:
    standing = sorted(name for name in _UNSAID if entry.details.get(name) == getattr(task, name))
    if standing:
        ledger.update(task, {name: _UNSAID[name] for name in standing})
        ledger.log(task, Entry.Action.EDITED, details={"fields": standing})
