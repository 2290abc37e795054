"""Which paths the tasks that are under way may touch. To rely on the answer, hold the lock."""

from collections.abc import Sequence
from typing import Self

from awareness.core.errors import Conflict
from memories.handle import IN_MEMORY
from memories.models import Memory
from squads.board import globs
from squads.board.transitions import UNDER_WAY
from squads.models import Task

# Ordinary globs take tens of steps for a task. These keep awkward ones from holding up the board.
STEPS_FOR_A_TASK = 100_000
STEPS_IN_ALL = 400_000

_HOLDERS = f"""
SELECT id, touches FROM squads_task
WHERE {IN_MEMORY} AND status = ANY(%(statuses)s) AND touches <> '{{}}' ORDER BY id
"""


class HeldPaths:
    def __init__(self, holders: list[Task]) -> None:
        self.holders = holders
        self._steps_left = STEPS_IN_ALL
        self._known: dict[tuple[str, ...], Task] = {}

    @classmethod
    def on(cls, memory: Memory, *, but: Task | None = None) -> Self:
        holders = memory.load(Task, _HOLDERS, statuses=[each.value for each in UNDER_WAY])
        return cls([each for each in holders if each != but])

    def holder_of(self, touches: Sequence[str]) -> Task | None:
        """A task under way that may touch one of the same paths."""
        if not touches or tuple(touches) in self._known:
            return self._known.get(tuple(touches))
        effort = globs.Effort(allowed := min(STEPS_FOR_A_TASK, self._steps_left))
        holder = next((x for x in self.holders if globs.overlap(touches, x.touches, effort)), None)
        self._steps_left -= allowed - effort.steps
        if holder:
            self._known[tuple(touches)] = holder
        return holder

    def require_free(self, touches: Sequence[str]) -> None:
        if holder := self.holder_of(touches):
            raise Conflict(
                f"touches: the task {holder.id} is under way, and may touch the same paths. "
                "Two such tasks cannot be under way at once.",
                plainly="Another task that is under way may touch the same paths.",
            )
