"""Hold one task: keep its lease, report on its run, and notice when it is taken away."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from awareness.client.connections import Refused
from awareness.client.worker.calls import RETRY_SECONDS, Board
from awareness.client.worker.log import Log

# How soon a task that was cancelled, reopened or deleted is noticed.
POLL_SECONDS = 2


class ClaimLost(Exception):
    pass


class NeedsReview(Exception):
    pass


@dataclass(eq=False)
class Ending(Exception):
    """How a task is to be left. It is raised by whichever step settles that."""

    status: str
    reason: str = ""
    result: str = ""
    stage: str = ""


class Claim:
    """A lease on one task, as far as this machine can know."""

    def __init__(
        self, board: Board, reply: dict[str, Any], role: str, lease: int, stopping: threading.Event
    ) -> None:
        self.board, self.reply, self.role, self.task = board, reply, role, reply["task"]
        self.proof = {"claim_token": reply["claim_token"], "agent_role": role}
        # The task as the last move found it.
        self.latest = self.task
        self.log = Log()
        self._lease, self._stopping = lease, stopping
        self._renewed_at = time.time()
        self._lost = self._stage_to_show = ""
        self._facts: dict[str, Any] = {}
        self._told: dict[str, Any] = {}
        # One call at a time, so that no renewal follows the ending.
        self._calling = threading.Lock()
        self._over = threading.Event()

    @property
    def seconds_left(self) -> float:
        # By the wall clock, since the other stands still while a laptop sleeps.
        return self._renewed_at + self._lease - time.time()

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        threading.Thread(target=self._keep, daemon=True).start()
        try:
            yield
        finally:
            self._over.set()

    def require(self) -> None:
        """Raises if the work must not go on."""
        self.require_lease()
        if self._stopping.is_set():
            raise Ending("open", f"{self.role} was stopped.")

    def require_lease(self) -> None:
        if self._lost or self.seconds_left <= 0:
            raise ClaimLost(self._lost or "Its lease ran out before it could be renewed.")

    def note(self, **facts: Any) -> None:
        """Of the run. They go with the next call."""
        self._facts = self._facts | facts

    def say(self, text: str) -> None:
        self.log.add(f"\n== {text}\n")
        self.board.screen.note(f"{self.role}: {text}")

    def show(self, stage: str) -> None:
        """For people to see, so it costs no call unless the stage lasts."""
        self._stage_to_show = stage

    def enter(self, stage: str) -> None:
        """It returns only if the server has just confirmed that the task is ours."""
        self._insist({"status": "doing", "stage": stage})

    def end(self, ending: Ending) -> dict[str, Any]:
        """Returns the task as it now stands."""
        return self._insist(asdict(ending), is_last=True)

    def report_late(self) -> None:
        """After the claim was lost, the run still gets its last lines and its cost."""
        with self._calling, contextlib.suppress(ClaimLost):
            self._over.set()
            if self._catch_up():
                self._report(is_last=True)

    def read(self, part: str) -> Any:
        """The task's history, or its runs."""
        while not (reply := self._call("GET", f"/{part}?limit=500")):
            self._pause()
        return reply[part]

    def _insist(self, move: dict[str, Any], *, is_last: bool = False) -> dict[str, Any]:
        while True:
            with self._calling:
                self._stage_to_show = ""
                if self._catch_up() and (task := self._move(move, is_last=is_last)):
                    if is_last:
                        self._over.set()
                    return dict(task)
            self._pause()

    def _catch_up(self) -> bool:
        """Send again a piece of the log that may not have arrived."""
        return not self.log.is_owed or bool(self._report())

    def _pause(self) -> None:
        if self.seconds_left <= 0:
            raise ClaimLost("The server could not be told before the lease ran out.")
        time.sleep(min(RETRY_SECONDS, self._lease / 6))

    def _keep(self) -> None:
        while not self._over.wait(min(POLL_SECONDS, self._lease / 6)):
            try:
                with self._calling:
                    if not self._over.is_set():
                        self._renew_or_poll()
            except ClaimLost as lost:
                self._lost = str(lost)
                return

    def _renew_or_poll(self) -> None:
        stage, self._stage_to_show = self._stage_to_show, ""
        if stage or self.seconds_left < self._lease * 2 / 3:
            self._move({"status": "doing", "stage": stage})
        # Not a renewal, so that the history is not filled with them.
        elif (reply := self._report()) and not reply["holding"]:
            raise ClaimLost(f"The task is now {reply.get('stage') or reply['status']}.")

    def _move(self, move: dict[str, Any], *, is_last: bool = False) -> Any:
        asked_at = time.time()
        task = self._with_news(
            lambda news: self._call("PATCH", "", move | self.proof | {"run": news}), is_last
        )
        if task:
            self._renewed_at, self.latest = asked_at, task
        return task

    def _report(self, *, is_last: bool = False) -> Any:
        return self._with_news(lambda news: self._call("POST", "/runs", news | self.proof), is_last)

    def _with_news(self, send: Callable[[dict[str, Any]], Any], is_last: bool) -> Any:
        facts = self._facts
        news = {name: value for name, value in facts.items() if self._told.get(name) != value}
        if reply := send(news | self.log.piece(is_last=is_last)):
            self._told = facts
            self.log.arrived()
        return reply

    def _call(self, method: str, path: str, body: Any = None) -> Any:
        """None if the server could not answer just now."""
        seconds = min(max(self.seconds_left, 1), 30)
        try:
            reply = self.board.attempt(method, f"/{self.task['id']}{path}", body, seconds)
        except Refused as refusal:
            raise ClaimLost(str(refusal)) from None
        if reply and reply.get("status") == "conflict":
            if reply["reason"] == "needs_review" and body["stage"] == "landing":
                raise NeedsReview
            raise ClaimLost(f"The task is now {reply['current_status']}.")
        return reply
