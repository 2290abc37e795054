"""Take tasks while a role is free, and work on each in a thread of its own."""

import contextlib
import queue
import socket
import threading
from collections import deque
from pathlib import Path

from awareness.client.connections import Connection
from awareness.client.git.commands import GitError
from awareness.client.git.repository import Repository
from awareness.client.hosts.base import Command
from awareness.client.worker.agent import Agent
from awareness.client.worker.calls import RETRY_SECONDS, Board
from awareness.client.worker.claim import Claim, ClaimLost, Ending
from awareness.client.worker.delivery import Delivery
from awareness.client.worker.options import Options, Screen
from awareness.client.worker.presence import announced
from awareness.client.worker.processes import watched
from awareness.client.worker.traces import Traces
from awareness.client.worker.work import Work
from awareness.runtime.errors import CommandError

WAIT_SECONDS = 25
_OUTCOMES = {
    "open": "Handed back",
    "review": "Ready for review:",
    "question": "A question on",
    "unmerged": "Not merged:",
}


class Crew:
    def __init__(
        self, options: Options, server: Connection, ourselves: Command, screen: Screen
    ) -> None:
        """Bad input is refused here, before any task is claimed."""
        self.options, self.board, self.screen = options, Board(server, screen), screen
        self.agent = Agent(options, server, ourselves)
        self.repository = self.traces = None
        if options.worktree:
            wanted = (options.base, options.remote)
            self.repository = Repository.around(Path.cwd(), *wanted, merges=options.merge)
            self.traces = Traces(self.repository, self.board, Path(ourselves.data))
        self.stopping = threading.Event()
        self._free = deque(options.roles)
        # Each role that has ended its task, with whether that failed, or with our own fault.
        self._ended: queue.SimpleQueue[tuple[str, bool | BaseException]] = queue.SimpleQueue()
        self._taken = self._failures = 0
        self._awaited: set[str] = set()
        self._fault: BaseException | None = None

    @property
    def is_busy(self) -> bool:
        return len(self._free) < self.options.parallel

    @property
    def has_spent_all(self) -> bool:
        most = self.options.max_cost
        return most is not None and (self.agent.bill.cost or 0) >= most

    def run(self) -> None:
        with announced(self.board.server, self.options, self.agent.name):
            if self.repository and self.traces:
                self.traces.clear_abandoned()
                if self.options.merge:
                    self.repository.drop_merged_branches()
            while self._takes_more() or self.is_busy:
                if not (self._free and self._takes_more() and self._try_to_take()):
                    self._collect()
        if self._fault:
            raise self._fault

    def _takes_more(self) -> bool:
        is_over = self.stopping.is_set() or self._fault or self.has_spent_all
        return not (is_over or (self.options.once and self._taken))

    def _try_to_take(self) -> bool:
        try:
            return self._take()
        except CommandError as refusal:
            # The tasks in hand are seen to their end first.
            self._fault = refusal
            return False

    def _take(self) -> bool:
        if self.traces:
            self.traces.clear_abandoned()
        if self.is_busy:
            # With no wait, or a task might arrive after a limit has been reached.
            return self._claim(0)
        if not self.options.until_idle:
            # Each role asks in turn, since a task may be for one of them.
            return self._claim(WAIT_SECONDS if self.options.parallel == 1 else 1)
        if self._claim(0):
            return True
        was_idle = self._nothing_is_under_way()
        if any(self._claim(0 if number else 1) for number in range(self.options.parallel)):
            return True
        if was_idle and self._nothing_is_under_way():
            self.stopping.set()
        return False

    def _nothing_is_under_way(self) -> bool:
        """A task that was set going with no lease may stay so for ever, and is not waited for."""
        if not (page := self.board.attempt("GET", "?status=in_progress&limit=500")):
            return False
        held = [each for each in page["action_items"] if each.get("lease_expires_at")]
        for task in held:
            if task["id"] not in self._awaited:
                self._awaited.add(task["id"])
                self.screen.note(f"Waiting for {task['id']}, which is under way: {task['title']}")
        return not held

    def _claim(self, wait_seconds: int) -> bool:
        options, role = self.options, self._free[0]
        wanted = {
            "agent_role": role,
            "acts_as": options.role,
            "lease_seconds": options.lease,
            "only_from": options.only_from,
            "merges": options.merge,
            "worktree": options.worktree,
            "wait_seconds": wait_seconds,
        }
        while not (reply := self.board.attempt("POST", "/claim", wanted, wait_seconds + 30)):
            if self.is_busy or self.stopping.wait(RETRY_SECONDS):
                return False
        if not reply["claimed"]:
            self._free.rotate(-1)
            return False
        self._free.popleft()
        self._taken += 1
        claim = Claim(self.board, reply, role, options.lease, self.stopping)
        threading.Thread(target=self._see_through, args=[claim], daemon=True).start()
        return True

    def _collect(self) -> None:
        with contextlib.suppress(queue.Empty):
            role, outcome = self._ended.get(self.is_busy, RETRY_SECONDS / 2)
            self._free.append(role)
            self._failures = self._failures + 1 if outcome else 0
            if isinstance(outcome, BaseException):
                self._fault = outcome
            # An agent that cannot start would otherwise fail every task on the board.
            elif 0 < self.options.max_failures <= self._failures:
                stopped = f"{self._failures} tasks failed in a row, so this worker has stopped."
                self._fault = CommandError(stopped)

    def _see_through(self, claim: Claim) -> None:
        outcome: bool | BaseException = False
        task_id = claim.task["id"]
        self.screen.note(f"{claim.role}: Claimed {task_id}: {claim.task['title']}")
        claim.note(agent=self.agent.name, machine=socket.gethostname(), merges=self.options.merge)
        try:
            with claim.kept(), contextlib.ExitStack() as afterwards:
                ending = self._ending_of(claim, afterwards)
                task = claim.end(ending)
            word = task.get("stage") or task["status"]
            said = _OUTCOMES.get(task["status"]) or _OUTCOMES.get(word, word.capitalize())
            self.screen.note(f"{claim.role}: {said} {task_id}. {ending.reason}".strip())
            outcome = ending.status in ("failed", "blocked") and not ending.stage
        except ClaimLost as lost:
            claim.report_late()
            self.screen.note(f"{claim.role}: Lost {task_id}. {lost}")
        except BaseException as fault:
            outcome = fault
        self._ended.put((claim.role, outcome))

    def _ending_of(self, claim: Claim, afterwards: contextlib.ExitStack) -> Ending:
        options, enter = self.options, afterwards.enter_context
        seconds = min(options.timeout, claim.task.get("timeout_seconds", options.timeout))
        try:
            if not (self.repository and self.traces):
                processes = enter(watched(seconds, claim.require))
                return Work(claim, options, self.agent, processes).carry_out()
            place, lock = enter(self.traces.leave(claim))
            processes = enter(watched(seconds, claim.require, [lock]))
            repository = self.repository.keeping(lock)
            delivery = Delivery(claim, options, self.agent, processes, repository, place)
            afterwards.callback(delivery.clear)
            return delivery.carry_out()
        except Ending as ending:
            return ending
        except (GitError, OSError) as error:
            # Not failed, since nothing is known against the work. An approval stands.
            stage = "unmerged" if claim.latest.get("awaits_merge") else ""
            return Ending("blocked", f"The worker could not go on. {error}", stage=stage)
