"""What is known of the request being served, for its log lines and for the server around it."""

import re
import secrets
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self
from uuid import UUID

SCOPE_KEY = "awareness.trace"
_USABLE_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)


@dataclass
class Trace:
    id: str
    began: float = field(default_factory=time.monotonic)
    # The pattern that matched. The path itself can hold tokens and users' text.
    route: str = ""
    workspace_id: UUID | None = None
    # Returns when the request may go on. See `fairness.giving_way`.
    next_turn: Callable[[], None] = lambda: None
    is_answered: bool = False

    @classmethod
    def begin(cls, given_id: str) -> Self:
        return cls(given_id if _USABLE_ID.fullmatch(given_id) else secrets.token_hex(16))


current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def note_workspace(workspace_id: UUID) -> None:
    if trace := current.get():
        trace.workspace_id = workspace_id
