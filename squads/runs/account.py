"""The state of a squad for a person: who is alive, what needs them, and why a task is stuck."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from graphlib import TopologicalSorter
from uuid import UUID

from awareness.core.text import clip, one_spaced
from memories.handle import IN_MEMORY
from memories.models import Memory
from squads.board import queries
from squads.board.obstacles import is_for
from squads.board.paths import HeldPaths
from squads.board.transitions import FREE, RULES, TROUBLE, UNDER_WAY, Stage, Status, in_words
from squads.models import Task, Worker
from squads.runs.workers import ALIVE_FOR

_TITLE_CHARS = 80
_REASON_CHARS = 300

_NOT_DONE = f"""
SELECT id, title, status, stage, left(reason, {2 * _REASON_CHARS}) AS reason, blocked_by,
       awaits_merge, for_role, touches, key_id, editor_ids, holder_role, lease_expires_at,
       updated_at
FROM squads_task WHERE {IN_MEMORY} AND status = ANY(%(statuses)s)
ORDER BY finished_at DESC, priority, id
"""
_HELD = f"""
SELECT id, title, status, stage, holder_role, lease_expires_at, updated_at FROM squads_task
WHERE {IN_MEMORY} AND lease_expires_at IS NOT NULL AND holder_role = ANY(%(roles)s)
"""
_NEEDS: dict[str, str] = {
    Stage.REVIEW: "It waits for you to approve or reject it",
    Stage.QUESTION: "It asks",
    Stage.UNMERGED: "It is finished, but could not be merged",
    Status.BLOCKED: "It is blocked",
    Status.FAILED: "It failed",
}


@dataclass(frozen=True)
class Seat:
    """One role of a live worker, with the task that it holds."""

    worker: Worker
    role: str
    task: Task | None


@dataclass(frozen=True)
class Account:
    seats: list[Seat]
    # Each with why, in a sentence.
    needs_you: list[tuple[Task, str]]
    stuck: list[tuple[Task, str]]
    totals: Counter[str]


def account_of(memory: Memory, *, needs_workers: bool = True) -> Account:
    """An agent that can claim for itself does not need a worker to be alive."""
    state = queries.settle(memory)
    statuses = [each.value for each in Status if not RULES[each].frees_dependents]
    tasks = memory.load(Task, _NOT_DONE, statuses=statuses)
    squad = _Squad(tasks, _workers(memory), state.now, needs_workers)
    needs = [(task, _need(task)) for task in tasks if task.needs_a_person]
    return Account(squad.seats(), needs, squad.stuck(), state.totals)


def seats_of(memory: Memory, now: datetime) -> list[Seat]:
    """As in the account, but it reads no task that no worker holds."""
    if not (workers := _workers(memory)):
        return []
    roles = [role for worker in workers for role in worker.roles]
    return _Squad(memory.load(Task, _HELD, roles=roles), workers, now).seats()


def _workers(memory: Memory) -> list[Worker]:
    return list(memory.rows(Worker).order_by("first_seen", "id"))


def _need(task: Task) -> str:
    opening = _NEEDS.get(task.stage) or _NEEDS[task.status]
    reason = clip(one_spaced(task.reason), _REASON_CHARS)
    return f"{opening}: {reason}" if reason else f"{opening}."


def _quoted(task: Task) -> str:
    return f'"{clip(one_spaced(task.title), _TITLE_CHARS)}"'


class _Squad:
    def __init__(
        self, tasks: list[Task], workers: list[Worker], now: datetime, needs_workers: bool = True
    ) -> None:
        self.needs_workers = needs_workers
        self.tasks = {task.id: task for task in tasks}
        self.live = [each for each in workers if now - each.last_seen <= ALIVE_FOR]
        self.dead = [each for each in workers if each not in self.live]

    def seats(self) -> list[Seat]:
        leased = (x for x in self.tasks.values() if x.lease_expires_at and not self._is_orphan(x))
        held = {x.holder_role: x for x in sorted(leased, key=lambda task: task.updated_at)}
        return [Seat(worker, role, held.get(role)) for worker in self.live for role in worker.roles]

    def stuck(self) -> list[tuple[Task, str]]:
        roots = self._roots()
        held = HeldPaths([x for x in self.tasks.values() if x.status in UNDER_WAY and x.touches])
        found = []
        for task in self.tasks.values():
            root, cause = roots.get(task.id, (task, ""))
            if root != task:
                found.append((task, f"It waits for {_quoted(root)}, which {cause}."))
            elif cause and (task.status in FREE or task.lease_expires_at):
                found.append((task, f"It {cause}."))
            elif task.ready and (holder := held.holder_of(task.touches)):
                why = f"Its paths are held by {_quoted(holder)}, which is under way."
                found.append((task, why))
        return found

    def _roots(self) -> dict[UUID, tuple[Task, str]]:
        """For each task that will not get done by itself: the one at fault, and what ails that."""
        needs = {x.id: x.blocked_by if x.status in FREE else [] for x in self.tasks.values()}
        roots: dict[UUID, tuple[Task, str]] = {}
        for task_id in TopologicalSorter(needs).static_order():
            if (task := self.tasks.get(task_id)) is None:
                continue
            if above := [roots[each] for each in needs[task_id] if each in roots]:
                # What only a person can clear comes before the lack of a worker.
                roots[task_id] = min(above, key=lambda root: root[0].status not in TROUBLE)
            elif cause := self._cause(task):
                roots[task_id] = task, cause
        return roots

    def _cause(self, task: Task) -> str:
        if task.status in TROUBLE:
            state = in_words(task.status, task.stage)
            return "has failed" if state == Status.FAILED else f"is {state}"
        if task.status in UNDER_WAY and not task.lease_expires_at:
            return "was started by hand, so no worker will finish it" if self.needs_workers else ""
        if task.status in UNDER_WAY:
            died = f"is held by {one_spaced(task.holder_role)}, whose worker has died"
            return f"{died}, until its lease runs out" if self._is_orphan(task) else ""
        able = [each for each in self.live if is_for(task, *each.roles, each.acts_as)]
        if task.for_role and not able:
            return f"is for the role {one_spaced(task.for_role)}, and no live worker has that role"
        able = [each for each in able if each.merges or not task.awaits_merge]
        if task.awaits_merge and not able:
            return "awaits a merge, and no live worker merges it"
        if not able:
            return "needs a worker, and none is alive" if self.needs_workers else ""
        authors = {task.key_id, *task.editor_ids}
        if not any(authors <= set(each.only_from) or not each.only_from for each in able):
            return "was written or edited by a key that no live worker takes tasks from"
        return ""

    def _is_orphan(self, task: Task) -> bool:
        """A worker that started since, under the same role, has not taken over the lease."""
        role = task.holder_role
        if not (task.lease_expires_at and any(role in each.roles for each in self.dead)):
            return False
        return not any(role in x.roles and x.first_seen <= task.updated_at for x in self.live)
