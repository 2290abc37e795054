"""Run git, with no shell and no terminal."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from awareness.client.git.reading import environment
from awareness.runtime.errors import CommandError

LONGEST_SECONDS = 900
# No housekeeping that outlives a command, and no resolution that nobody looked at.
_SETTINGS = ("gc.auto=0", "maintenance.auto=false", "core.fsmonitor=", "rerere.enabled=false")


class GitError(CommandError):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path
    options: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    # Open files that a command keeps, and so keeps locked, if it outlives us.
    keeps: Sequence[int] = ()

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        done = self._run(arguments, stdin)
        if done.returncode:
            said = " ".join((done.stderr or done.stdout).split("\nhint:")[0].split())
            raise GitError(f"git {arguments[0]} failed: {said}")
        return done.stdout.removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """For a command whose failure is an answer."""
        done = self._run(arguments, "")
        return None if done.returncode else done.stdout.removesuffix("\n")

    def paths(self, *arguments: str) -> list[str]:
        """For a command that is given -z."""
        return [each for each in self(*arguments).split("\0") if each]

    def commit_named(self, name: str) -> str | None:
        return self.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def is_ancestor(self, commit: str, of: str) -> bool:
        """False also for a commit that this repository does not have."""
        return commit == of or self.ask("merge-base", "--is-ancestor", commit, of) is not None

    def keeping(self, descriptor: int) -> Self:
        return replace(self, keeps=[descriptor])

    def start(self, arguments: Sequence[str], **streams: Any) -> subprocess.Popen[bytes]:
        """For a command that only reads, and prints too much to hold."""
        return subprocess.Popen(self._command(arguments), env=self._environment(), **streams)

    def _command(self, arguments: Sequence[str]) -> list[str | Path]:
        settings = [word for each in _SETTINGS for word in ("-c", each)]
        return ["git", "-C", self.folder, *settings, *self.options, *arguments]

    def _environment(self) -> dict[str, str]:
        return environment() | {"GIT_TERMINAL_PROMPT": "0", **self.variables}

    def _run(self, arguments: Sequence[str], stdin: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                self._command(arguments),
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="surrogateescape",
                env=self._environment(),
                timeout=LONGEST_SECONDS,
                pass_fds=self.keeps,
                # Out of reach of Ctrl-C, so that no checkout is left half changed.
                start_new_session=True,
            )
        except FileNotFoundError:
            raise GitError("git is not a program on the PATH.") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git {arguments[0]} took over {LONGEST_SECONDS} s.") from None
