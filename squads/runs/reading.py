"""Read a task's runs, and their logs."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import F, QuerySet
from django.db.models.functions import Length

from memories.handle import IN_MEMORY
from memories.models import Memory
from squads.board import queries
from squads.board.transitions import UNDER_WAY, Action
from squads.models import Entry, Task, TaskRun
from squads.runs.logs import DROPPED

CHARS_PER_PART = 2**18

_PIECE = f"""
SELECT log_dropped, substr(log, greatest(%(seen)s - log_dropped, 0)::int + 1, %(chars)s::int)
FROM squads_taskrun WHERE {IN_MEMORY} AND task_id = %(task)s AND claim = %(claim)s
"""


@dataclass(frozen=True)
class TimedRun:
    run: TaskRun
    started_at: datetime
    # The entry with which its claim ended.
    end: Entry | None

    @property
    def outcome(self) -> str:
        if self.end is None:
            return ""
        lapsed = self.end.action == Action.LAPSED
        return self.end.action if lapsed else self.end.stage or self.end.status


class Position(NamedTuple):
    """A place in a task's logs. The characters that were dropped count too."""

    claim: int = 0
    chars: int = 0


@dataclass(frozen=True)
class LogPart:
    # Each with its claim.
    pieces: list[tuple[int, str]]
    following: Position
    has_more: bool


def runs_of(memory: Memory, task: Task) -> QuerySet[TaskRun]:
    return memory.rows(TaskRun).filter(task_id=task.id).defer("log").order_by("claim")


def will_be_merged(memory: Memory, task: Task) -> bool:
    return bool(runs_of(memory, task).values_list("merges", flat=True).last())


def timed(memory: Memory, task: Task, runs: list[TaskRun]) -> list[TimedRun]:
    entries = queries.history(memory, task).filter(claim__in=[run.claim for run in runs])
    firsts = entries.defer("details").order_by("claim", "number").distinct("claim")
    starts = {each.claim: each.created_at for each in firsts}
    ends = {each.claim: each for each in firsts.exclude(status__in=UNDER_WAY)}
    return [TimedRun(x, starts.get(x.claim, x.created_at), ends.get(x.claim)) for x in runs]


def read_logs(
    memory: Memory,
    task: Task,
    after: Position | None,
    *,
    claim: int | None = None,
    chars: int = CHARS_PER_PART,
) -> LogPart:
    """With no position, it gives the end of the last log."""
    runs = runs_of(memory, task).exclude(log="").filter(**({"claim": claim} if claim else {}))
    ends = runs.annotate(end=F("log_dropped") + Length("log")).values_list("claim", "end")
    if after is None:
        number, end = ends.last() or (0, 0)
        after = Position(number, max(end - chars, 0))
    pieces: list[tuple[int, str]] = []
    for number, end in ends.filter(claim__gte=after.claim):
        seen = after.chars if number == after.claim else 0
        if seen >= end:
            continue
        if chars <= 0:
            return LogPart(pieces, after, has_more=True)
        place = {"task": task.id, "claim": number, "seen": seen, "chars": chars}
        for dropped, text in memory.run(_PIECE, **place):
            pieces.append((number, (DROPPED if seen < dropped else "") + text))
            after, chars = Position(number, max(seen, dropped) + len(text)), chars - len(text)
            if after.chars < end:
                return LogPart(pieces, after, has_more=True)
    return LogPart(pieces, after, has_more=False)
