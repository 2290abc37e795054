"""What the operator asked of a worker, and where its words go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, kw_only=True)
class Options:
    # Either a command, or the name of a host.
    command: Sequence[str]
    agent: str
    # For a host: further commands that it may run, and further arguments.
    allowed: Sequence[str]
    agent_arguments: Sequence[str]
    role: str
    parallel: int
    worktree: bool
    base: str
    remote: str
    merge: bool
    check: str
    attempts: int
    timeout: int
    lease: int
    only_from: Sequence[str]
    once: bool
    until_idle: bool
    max_failures: int
    max_cost: float | None

    @property
    def roles(self) -> list[str]:
        numbered = [f"{self.role}-{number + 1}" for number in range(self.parallel)]
        return numbered if self.parallel > 1 else [self.role]


class Screen(Protocol):
    def note(self, text: str) -> None:
        """The worker's own words."""

    def echo(self, role: str, text: str, *, is_error: bool) -> None:
        """What an agent or a check has printed."""
