"""Delete runs, or take the words out of them. Hold the memory's lock and the board's."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from billing import metering
from memories.events.deletion import blank_out, erase
from memories.lineage.sources import Sources
from memories.models import Memory
from squads.board.transitions import FOR_THE_NEXT_HOLDER, Action
from squads.models import Entry, Task, TaskRun

_NO_WORDS: dict[str, Any] = {"log": "", "answer": "", "denied": [], "files": []}
# What these entries say is the lead's, and no part of the run that they follow.
_OF_THE_LEAD = (
    *FOR_THE_NEXT_HOLDER,
    *(Action.APPROVED, Action.CANCELLED, Action.DISMISSED, Action.ATTESTED),
)


def without_words(facts: dict[str, Any]) -> dict[str, Any]:
    """Of a late report of a run whose words were deleted."""
    kept = {name: value for name, value in facts.items() if name not in (*_NO_WORDS, "branch")}
    return kept | ({"last_check": _verdict(kept["last_check"])} if "last_check" in kept else {})


def forget_words(memory: Memory, theirs: QuerySet[Entry], sources: Sources) -> set[UUID]:
    """Of the runs that these sources reported, or that these entries tell of. Returns the tasks."""
    told = theirs.exclude(action__in=_OF_THE_LEAD)
    of_run = told.filter(task_id=OuterRef("task_id"), claim=OuterRef("claim"))
    return _blank(memory, memory.rows(TaskRun).filter(Q(Exists(of_run)) | sources.wrote))


def forget_what_was_asked(memory: Memory, task: Task, *, title_too: bool) -> None:
    runs = memory.rows(TaskRun).filter(task_id=task.id)
    _blank(memory, runs)
    if title_too:
        runs.update(branch="")


def delete_of(memory: Memory, task_ids: Collection[UUID]) -> None:
    sizes = dict(memory.rows(TaskRun).filter(task_id__in=task_ids).values_list("id", "size"))
    erase(memory, TaskRun, sizes)
    metering.count_growth(memory.workspace_id, memory.id, -sum(sizes.values()))


def _blank(memory: Memory, chosen: QuerySet[TaskRun]) -> set[UUID]:
    runs = list(chosen.filter(forgotten=False).only("task", "size", "last_check"))
    metering.count_growth(memory.workspace_id, memory.id, -sum(run.size for run in runs))
    left = {"size": 0, "log_dropped": 0, "session_id": "", "user_id": "", "forgotten": True}
    for run in runs:
        blank_out(memory, run, **_NO_WORDS, **left, last_check=_verdict(run.last_check))
    return {run.task_id for run in runs}


def _verdict(check: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in check.items() if name == "passed"}
