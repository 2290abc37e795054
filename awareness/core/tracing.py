"""What is known of the request being served, for its log lines and its place in the queue."""

import re
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self
from uuid import UUID, uuid4

SCOPE_KEY = "awareness.trace"
_USABLE_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)


@dataclass
class Trace:
    id: str
    began: float = field(default_factory=time.monotonic)
    # The pattern that matched. The path itself can hold tokens and users' text.
    route: str = ""
    workspace_id: UUID | None = None
    gives_way: bool = False
    is_answered: bool = False

    @classmethod
    def begin(cls, given_id: str) -> Self:
        return cls(given_id if _USABLE_ID.fullmatch(given_id) else uuid4().hex)


current: ContextVar[Trace | None] = ContextVar("trace", default=None)


def note_workspace(workspace_id: UUID) -> None:
    if trace := current.get():
        trace.workspace_id = workspace_id
