"""What is known of the request being served, for its log lines and for the server around it."""

import re
import secrets
import time
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from uuid import UUID

from awareness.core.redaction import Redactor

SCOPE_KEY = "awareness.trace"
_USABLE_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)


class Lock(NamedTuple):
    name: str
    memory_id: UUID | None


@dataclass
class Trace:
    id: str
    began: float = field(default_factory=time.monotonic)
    # The pattern that matched. The path itself can hold tokens and users' text.
    route: str = ""
    workspace_id: UUID | None = None
    # Returns when the request may go on. See `fairness.giving_way`.
    next_turn: Callable[[], None] = lambda: None
    is_counted: bool = False
    is_answered: bool = False

    # The rest is of the present attempt, since a request that is blocked starts over.
    attempt_began: float = 0
    # The locks that it has asked for, and the seconds for which it may wait for one, or 0 for any.
    locks: list[Lock] = field(default_factory=list)
    patience: float = 0
    is_first_in_line: bool = False
    is_blocked: bool = False
    # What each followed redactor has redacted, by kind.
    redactions: list[Counter[str]] = field(default_factory=list)

    @classmethod
    def begin(cls, given_id: str) -> Self:
        return cls(given_id if _USABLE_ID.fullmatch(given_id) else secrets.token_hex(16))

    def start_over(self, patience: float, *, is_first_in_line: bool) -> None:
        self.locks, self.redactions, self.is_blocked = [], [], False
        self.patience, self.is_first_in_line = patience, is_first_in_line


current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def note_workspace(workspace_id: UUID) -> None:
    if trace := current.get():
        trace.workspace_id = workspace_id


def followed(redactor: Redactor) -> Redactor:
    """The same redactor, whose finds `has_redacted` will know of."""
    if trace := current.get():
        trace.redactions.append(redactor.found)
    return redactor


def has_redacted() -> bool:
    trace = current.get()
    return bool(trace and any(trace.redactions))


def only_memory_locked() -> UUID | None:
    trace = current.get()
    memories = {lock.memory_id for lock in trace.locks if lock.memory_id} if trace else set()
    return memories.pop() if len(memories) == 1 else None
