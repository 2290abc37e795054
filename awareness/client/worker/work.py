"""Have the agent do a task until its check passes. `delivery.py` adds all that needs git."""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from awareness.client.code.checkout import Checkout
from awareness.client.git.fingerprint import fingerprint
from awareness.client.hosts.unattended import Denied
from awareness.client.worker.agent import Agent, Bill, Turn, task_variables
from awareness.client.worker.claim import Claim, Ending
from awareness.client.worker.log import Tail, as_result
from awareness.client.worker.options import Options
from awareness.client.worker.processes import Processes
from awareness.client.worker.prompt import Setting, prompt_for, quoted
from awareness.core.text import clip, one_spaced
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

_SUBJECT_CHARS = 200
_DENIALS_NAMED = 3


@dataclass(eq=False)
class Setback(Exception):
    """The task goes back to the agent."""

    # What it is told to do, and why the task has failed if it has no attempt left.
    advice: str
    reason: str
    output: str = ""
    # A fresh conflict is not its fault.
    costs_attempt: bool = True


class Work:
    """In the folder where the worker was started."""

    def __init__(self, claim: Claim, options: Options, agent: Agent, processes: Processes) -> None:
        self.claim, self.options, self.agent, self.processes = claim, options, agent, processes
        self.folder = Path.cwd()
        self.result = ""
        # The agent has said `task done` in its last turn.
        self.vouched = False
        self.turns = self._failures = 0
        self._bill = Bill()
        self._denied: list[str] = []
        self._has_own_result = False
        is_watched = agent.is_a_host and not options.worktree
        self._before = fingerprint(self.folder) if is_watched else None

    def carry_out(self) -> Ending:
        setback = self.begin()
        while True:
            try:
                if setback:
                    self._take_turn(setback.advice)
                return self.finish()
            except Setback as newer:
                setback = newer
            self._failures += setback.costs_attempt
            if self._failures >= self.options.attempts:
                return Ending("failed", setback.reason, setback.output or self.result)
            self.claim.say(f"{setback.reason} It goes back to the agent.")
            self.claim.enter("running")

    def begin(self) -> Setback | None:
        """What the agent starts with. None if it is not needed."""
        self.claim.enter("running")
        return Setback("", "")

    def finish(self) -> Ending:
        self.check()
        return Ending("done", result=self.result)

    def before_turn(self) -> None:
        pass

    def after_turn(self) -> None:
        pass

    def has_changed(self) -> bool | None:
        """None where that cannot be known."""
        return None if self._before is None else fingerprint(self.folder) != self._before

    def check(self, *, merged_with: str = "") -> None:
        if not (command := self.options.check):
            return
        claim, output = self.claim, Tail()
        what = f"The check, after merging {merged_with}," if merged_with else "The check"

        def on_output(line: str) -> None:
            output.add(line)
            claim.log.add(line)

        claim.show("merging" if merged_with else "checking")
        claim.log.add(f"\n$ {command}\n")
        shell = ["/bin/sh", "-c", command]
        status = self.processes.run(shell, self.folder, task_variables(claim), on_output)
        printed = as_result(str(output))
        claim.note(check={"command": command, "passed": status == 0, "output": printed})
        if status is None:
            raise Ending("failed", f"{what} did not end. {self.processes.timed_out}", printed)
        if status:
            reason = f"{what} failed with status {status}."
            advice = f"Your work so far is in this folder. {reason} Mend that. It printed:"
            raise Setback(f"{advice}\n\n{quoted(printed or '(nothing)')}", reason, printed)
        claim.say(f"{what} passed.")

    def _take_turn(self, advice: str) -> None:
        claim, options = self.claim, self.options
        self.turns += 1
        claim.note(attempts=self.turns)
        if self.turns > 1 and self.result:
            advice += f"\n\nYour report so far, which a new one replaces:\n\n{quoted(self.result)}"
        setting = Setting(options.worktree, options.check, is_wary=bool(options.only_from))
        prompt = prompt_for(claim.reply, claim.role, setting, advice) + self._opening
        prompt = Checkout.around(self.folder, DataFolder.from_environment().path).labelled(prompt)
        self.before_turn()
        turn = self.agent.take_turn(claim, self.processes, self.folder, prompt, self._bill)
        self._hear(turn)
        self.after_turn()
        self._require_a_change(turn)

    def _hear(self, turn: Turn) -> None:
        word, text = turn.verdict or ("", "")
        text = as_result(text)
        self.vouched = word == "done"
        if word == "done" and text:
            self.result, self._has_own_result = text, True
        elif turn.answer and not self._has_own_result:
            self.result = turn.answer
        self._denied += [x for x in map(_in_words, turn.denied) if x not in self._denied]
        self.claim.note(answer=self.result, denied=[*self._denied])
        if word == "ask":
            raise Ending("blocked", text, turn.answer, stage="question")
        if word == "fail":
            raise Ending("failed", text, turn.answer)
        if turn.fault:
            reason = f"{turn.fault} {_denials(turn)}".strip()
            raise Ending("failed", reason, "\n".join(filter(None, [turn.answer, turn.errors])))

    def _require_a_change(self, turn: Turn) -> None:
        if (changed := self.has_changed()) or (self.vouched and not _was_kept_from_editing(turn)):
            return
        if turn.denied:
            hint = "Use --agent, or widen its rights." if not self.options.agent else ""
            raise Ending("failed", f"{_denials(turn)} {hint}".strip(), self.result)
        # A command in the user's own folder has always been taken at its exit status.
        if changed is False and (self.options.agent or self.options.worktree):
            reason = "The agent changed nothing, and did not run `awareness task done`."
            raise Ending("failed", reason, self.result)

    @cached_property
    def _opening(self) -> str:
        """What a hook would have told it at its start."""
        if self.agent.lacks_hooks:
            server = self.claim.board.server
            wanted = {"opening": "start", "session_id": self.claim.task["id"], "keep_marks": True}
            with contextlib.suppress(CommandError):
                return str(server.call("POST", f"{server.memory_path}/inject", wanted)["text"])
        return ""


def _was_kept_from_editing(turn: Turn) -> bool:
    return any(each.is_edit for each in turn.denied)


def _denials(turn: Turn) -> str:
    named = "; ".join(map(_in_words, turn.denied[:_DENIALS_NAMED]))
    return named and f"The agent was denied: {named}."


def _in_words(denied: Denied) -> str:
    return clip(one_spaced(as_result(f"{denied.tool} {denied.subject}")), _SUBJECT_CHARS)
