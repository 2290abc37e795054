"""What a caller asks of a task."""

from dataclasses import dataclass, field
from typing import Any

from squads.board.transitions import FREE, RULES, UNDER_WAY, Action, Status
from squads.runs.reports import Report


@dataclass(frozen=True)
class Taker:
    """What whoever takes a task says of itself, beside its role."""

    # A second role whose tasks it takes.
    acts_as: str = ""
    merges: bool = False
    # It needs the commits that the task builds on.
    worktree: bool = False


@dataclass(frozen=True)
class Move:
    # Empty means unchanged.
    status: str = ""
    expected: str = ""
    token: str = field(default="", repr=False)
    force: bool = False
    lease_seconds: int = 0
    handoff: dict[str, Any] = field(default_factory=dict)
    result: str = ""
    reason: str = ""
    verified_by: str = ""
    stage: str = ""
    run: Report | None = None
    taker: Taker = field(default_factory=Taker)
    # It asked for the task to be done, which has to wait for a review.
    is_held_back: bool = False
    # The lead's, which needs no claim, and whether it lets the finished work stand.
    decision: Action | None = None
    accepts_work: bool = False

    @property
    def claims(self) -> bool:
        """To start a task on condition that it is open is to claim it as well."""
        if self.status not in UNDER_WAY:
            return False
        return RULES[self.status].claims or self.expected == Status.OPEN

    @property
    def completes(self) -> bool:
        return self.is_held_back or (self.status in RULES and RULES[self.status].frees_dependents)

    @property
    def is_the_holders(self) -> bool:
        """Anyone may reopen a task or attest it. The rest is for whoever holds its lease."""
        working = self.status not in ("", *FREE) or self.handoff or self.result
        is_anyones = self.claims or self.decision
        return bool(working or self.token or self.lease_seconds) and not is_anyones

    @property
    def said(self) -> dict[str, Any]:
        names = ("handoff", "result", "reason", "verified_by")
        return {name: value for name in names if (value := getattr(self, name))}
