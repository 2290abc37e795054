"""`awareness work`: claim a task, run an agent on it while the claim holds, and report."""

import shutil
import signal
import time
from dataclasses import dataclass
from types import FrameType
from typing import Any

from awareness.cli import agent as agents
from awareness.cli.output import say
from awareness.client.connections import Connection, Refused, Unreachable, current_connection
from awareness.runtime.errors import CommandError

WAIT_SECONDS = 25
# How soon a task that was reopened or deleted is noticed.
CHECK_SECONDS = 5
RETRY_SECONDS = 2

Report = dict[str, str]


@dataclass(frozen=True)
class Options:
    command: list[str]
    role: str
    timeout: int
    lease: int
    only_from: list[str]
    once: bool
    until_idle: bool
    max_failures: int


class ClaimLost(Exception):
    pass


class Claim:
    """A lease on one task, as far as this machine can know."""

    def __init__(self, server: Connection, options: Options, reply: dict[str, Any]) -> None:
        self.server, self.lease, self.reply = server, options.lease, reply
        self.path = f"{server.tasks_path}/{reply['task']['id']}"
        self.proof = {"claim_token": reply["claim_token"], "agent_role": options.role}
        self.renewed_at = self.checked_at = time.monotonic()

    @property
    def seconds_left(self) -> float:
        return self.renewed_at + self.lease - time.monotonic()

    def keep(self) -> None:
        """Renew it or check on it, when that is due."""
        if self.seconds_left <= 0:
            raise ClaimLost("Its lease ran out before it could be renewed.")
        if time.monotonic() - self.checked_at < min(CHECK_SECONDS, self.lease / 6):
            return
        if self.seconds_left < self.lease * 2 / 3:
            self.renew()
        # A read, so that the history is not filled with renewals.
        elif (task := self._call("GET")) and (
            task["claims"] != self.reply["task"]["claims"] or "lease_expires_at" not in task
        ):
            raise ClaimLost(f"The task is now {task['status']}.")

    def renew(self) -> None:
        asked_at = time.monotonic()
        if self._call("PATCH", {"status": "doing", **self.proof}):
            self.renewed_at = asked_at

    def end(self, report: Report) -> None:
        while not self._call("PATCH", report | self.proof):
            if self.seconds_left <= 0:
                raise ClaimLost("The server could not be told before the lease ran out.")
            time.sleep(min(RETRY_SECONDS, self.lease / 6))

    def _call(self, method: str, body: Any = None) -> Any:
        """None if the server could not answer just now."""
        self.checked_at = time.monotonic()
        try:
            reply = _try(self.server, method, self.path, body, min(max(self.seconds_left, 1), 30))
        except Refused as refusal:
            raise ClaimLost(str(refusal)) from None
        if reply and reply["status"] == "conflict":
            raise ClaimLost(f"The task is now {reply['current_status']}.")
        return reply


class Worker:
    def __init__(self, options: Options) -> None:
        self.options, self.server = options, current_connection()
        self.busy = self.stopping = False

    def run(self) -> None:
        options = self.options
        if not options.role.strip():
            raise CommandError("--role: give this worker a name, such as worker-1.")
        if not shutil.which(options.command[0]):
            raise CommandError(f"{options.command[0]!r} is not a program on the PATH.")
        name = self.server.call("GET", self.server.memory_path)["name"]
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP):
            # Under nohup, a hang-up is ignored on purpose.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._stop)
        _log(f"{options.role} takes tasks from {name!r} at {self.server.origin}. Ctrl-C stops it.")
        failures = 0
        while not self.stopping and (claim := self._next()):
            failures = failures + 1 if self._work_on(claim) == "failed" else 0
            self.busy = False
            if options.once:
                return
            # An agent that cannot start would otherwise fail every task on the board.
            if 0 < options.max_failures <= failures:
                raise CommandError(f"{failures} tasks failed in a row, so this worker has stopped.")

    def _next(self) -> Claim | None:
        options, server = self.options, self.server
        wanted = {
            "agent_role": options.role,
            "lease_seconds": options.lease,
            "only_from": options.only_from,
            "wait_seconds": 1 if options.until_idle else WAIT_SECONDS,
        }
        while True:
            idle = options.until_idle and self._nothing_is_under_way()
            reply = _try(server, "POST", f"{server.tasks_path}/claim", wanted, WAIT_SECONDS + 30)
            if reply is None:
                time.sleep(RETRY_SECONDS)
            elif reply["claimed"]:
                self.busy = True
                return Claim(server, options, reply)
            elif idle and self._nothing_is_under_way():
                return None

    def _nothing_is_under_way(self) -> bool:
        board = _try(self.server, "GET", f"{self.server.tasks_path}?status=in_progress&limit=1")
        return bool(board) and not board["total"]

    def _work_on(self, claim: Claim) -> str:
        task = claim.reply["task"]
        _log(f"Claimed {task['id']}: {task['title']}")
        try:
            claim.renew()
            report = self._run_agent(claim)
            claim.end(report)
        except ClaimLost as lost:
            _log(f"Lost {task['id']}. {lost}")
            return "lost"
        outcome = "Handed back" if report["status"] == "open" else report["status"].capitalize()
        _log(f"{outcome} {task['id']}. {report.get('reason', '')}".strip())
        return report["status"]

    def _run_agent(self, claim: Claim) -> Report:
        options = self.options
        timeout = min(options.timeout, claim.reply["task"].get("timeout_seconds", options.timeout))
        deadline = time.monotonic() + timeout
        try:
            with agents.running(options.command, claim.reply, options.role) as agent:
                while not (ended := agent.has_ended(0.1)) and time.monotonic() < deadline:
                    if self.stopping:
                        return {"status": "open", "reason": f"{options.role} was stopped."}
                    claim.keep()
                if not ended:
                    # Stopping it may take a while.
                    claim.renew()
        except OSError as error:
            return {"status": "failed", "reason": f"The agent did not start: {error.strerror}."}
        if ended and (code := agent.process.returncode) == 0:
            return {"status": "done", "result": agent.stdout.tail()}
        reason = f"The agent exited with {code}." if ended else f"Timed out at {timeout} s."
        output = "\n".join(filter(None, [agent.stdout.tail(), agent.stderr.tail()]))
        return {"status": "failed", "reason": reason, "result": output}

    def _stop(self, number: int, frame: FrameType | None) -> None:
        """With a task in hand, the first signal hands it back, and the second does not wait."""
        if self.stopping or not self.busy:
            raise SystemExit(0)
        self.stopping = True


def _try(server: Connection, method: str, path: str, body: Any = None, seconds: float = 30) -> Any:
    """None for a fault that may pass."""
    try:
        return server.call(method, path, body, seconds=seconds)
    except (Unreachable, Refused) as error:
        if isinstance(error, Refused) and error.status < 500 and error.status not in (402, 429):
            raise
        _log(f"{error} Trying again.")
        return None


def _log(text: str) -> None:
    try:
        say(f"{time.strftime('%T')} {text}", bold=True, err=True)
    except OSError:
        # The terminal has gone, and the task must still be handed back.
        return
