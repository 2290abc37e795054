"""Give the agent one turn at a task, and say what came of it."""

import json
import os
import shutil
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from awareness.client.connections import Connection, connected
from awareness.client.git.reading import environment
from awareness.client.hosts import NAMES, host_named
from awareness.client.hosts.base import Command
from awareness.client.hosts.unattended import Denied, Launch, Rights
from awareness.client.install.setup import installed_hosts
from awareness.client.worker import verdict as verdicts
from awareness.client.worker.claim import Claim
from awareness.client.worker.hearing import Hearing
from awareness.client.worker.log import Tail, as_result, storable
from awareness.client.worker.options import Options
from awareness.client.worker.processes import Processes
from awareness.client.worker.verdict import Verdict
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

PLACEHOLDER = "{prompt}"
_REPORTING = tuple(f"awareness task {word}" for word in ("done", "fail", "ask"))
_FOR_THE_MEMORY = ("BASE_URL", "API_KEY", "MEMORY_ID", "TASK_ID", "AGENT_ROLE")
_FOR_REPORTING = ("PATH", "AWARENESS_TASK_ID", "AWARENESS_TASK_FILE")
_HOSTS = {name: host for name in NAMES if (host := host_named(name)).runs_unattended}


@dataclass(frozen=True)
class Turn:
    # Its final answer or, if it is no host, the end of its output.
    answer: str
    # Why it did not end well, and the end of its standard error.
    fault: str
    errors: str
    verdict: Verdict | None
    denied: Sequence[Denied]


@dataclass
class Bill:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None

    def add(self, hearing: Hearing) -> None:
        self.input_tokens += hearing.input_tokens
        self.output_tokens += hearing.output_tokens
        if hearing.cost is not None:
            self.cost = (self.cost or 0) + hearing.cost


class Agent:
    """One for a worker. Making it refuses what could never be run."""

    def __init__(self, options: Options, server: Connection, ourselves: Command) -> None:
        self._options, self._server, self._ourselves = options, server, ourselves
        self.host = _HOSTS.get(options.agent)
        if options.agent and not self.host:
            raise CommandError(f"--agent: must be one of {', '.join(_HOSTS)}.")
        program, *arguments = [self.host.program] if self.host else options.command
        if not (found := shutil.which(program)):
            raise CommandError(f"{program!r} is not a program on the PATH.")
        if self.host and options.max_cost is not None and not self.host.reports_cost:
            raise CommandError(f"--max-cost: {self.host.title} reports tokens, but not their cost.")
        # A worktree has no copy of a script that was never committed.
        self._program = str(Path(found).absolute()) if os.sep in program else program
        given = [self._program, *arguments]
        # Only in its structured output does a host say that it was denied something.
        structured = next(filter(None, (x.structured(given) for x in _HOSTS.values())), None)
        self._command = structured or given
        self._shows_raw_output = not self.host and self._command == given
        self.is_a_host = bool(self.host or structured)
        self.name = options.agent or Path(program).name
        data = DataFolder(Path(ourselves.data))
        has_hooks = options.agent in installed_hosts(data) and connected(data, Path.cwd())
        self.lacks_hooks = bool(self.host and not has_hooks)
        self.bill, self._billing = Bill(), threading.Lock()

    def take_turn(
        self, claim: Claim, processes: Processes, folder: Path, prompt: str, bill: Bill
    ) -> Turn:
        hearing = Hearing([self.host] if self.host else [*_HOSTS.values()])
        output, errors, screen = Tail(), Tail(), claim.board.screen

        def on_output(line: str) -> None:
            output.add(readable := hearing.feed(line))
            claim.log.add(readable)
            shown = line if self._shows_raw_output else storable(readable)
            screen.echo(claim.role, shown, is_error=False)

        def on_error(line: str) -> None:
            hearing.feed_error(line)
            errors.add(line)
            claim.log.add(line)
            screen.echo(claim.role, line, is_error=True)

        with tempfile.TemporaryDirectory(prefix="awareness-task-") as temporary:
            root = Path(temporary).resolve()
            try:
                launch = self._prepare(root, claim, folder, prompt)
                with (root / "prompt.md").open("rb") as stdin:
                    status = processes.run(
                        launch.command, folder, launch.variables, on_output, on_error, stdin
                    )
                fault = processes.timed_out if status is None else _fault(status, hearing.error)
            except OSError as error:
                fault = f"The agent did not start: {error.strerror}."
            finally:
                # What a cancelled task has cost counts too.
                with self._billing:
                    self.bill.add(hearing)
                bill.add(hearing)
                claim.note(**vars(bill))
            verdict = verdicts.take(root / "outbox")
        if self._options.max_cost is not None and hearing.cost is None:
            claim.say("The agent reported no cost, so --max-cost cannot count this turn.")
        answer = as_result(hearing.answer if hearing.is_structured else str(output))
        return Turn(answer, fault, as_result(str(errors)), verdict, hearing.denied)

    def _prepare(self, root: Path, claim: Claim, folder: Path, prompt: str) -> Launch:
        outbox, scratch, programs = folders = [root / x for x in ("outbox", "settings", "bin")]
        for each in folders:
            each.mkdir()
        (programs / "awareness").symlink_to(self._ourselves.program)
        task_file = outbox / "task.json"
        task_file.write_text(json.dumps({name: claim.reply[name] for name in ("task", "briefing")}))
        variables = task_variables(claim) | {"AWARENESS_TASK_FILE": str(task_file)}
        variables["PATH"] = os.pathsep.join([str(programs), *os.get_exec_path()])
        is_argument = PLACEHOLDER in self._command
        (root / "prompt.md").write_text("" if is_argument else prompt, "utf-8", "replace")
        if not self.host:
            # Only a whole argument is replaced. Within `sh -c "…"` the task would be code.
            return Launch([prompt if x == PLACEHOLDER else x for x in self._command], variables)
        options, server = self._options, self._server
        variables |= {
            "AWARENESS_BASE_URL": server.origin,
            "AWARENESS_API_KEY": server.api_key,
            "AWARENESS_MEMORY_ID": server.memory_id,
        }
        rights = Rights(
            folder,
            outbox,
            scratch,
            commands=[*_REPORTING, *filter(None, [options.check]), *options.allowed],
            memory=self._ourselves("mcp"),
            memory_variables=[f"AWARENESS_{name}" for name in _FOR_THE_MEMORY],
            arguments=options.agent_arguments,
            shell_variables={name: variables[name] for name in _FOR_REPORTING},
        )
        launch = self.host.unattended(rights)
        return Launch(launch.command, variables | {**launch.variables})


def _fault(status: int, error: str) -> str:
    if error:
        return f"The agent failed: {as_result(error)}"
    return f"The agent exited with {status}." if status else ""


def task_variables(claim: Claim) -> dict[str, str]:
    own = {"AWARENESS_TASK_ID": claim.task["id"], "AWARENESS_AGENT_ROLE": claim.role}
    return environment() | own
