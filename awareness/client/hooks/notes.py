"""What a hook left in the spool, as the sender reads it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

from awareness.client.git.place import Head
from awareness.client.hooks.options import Guard
from awareness.client.hosts.base import Event


@dataclass(frozen=True)
class Note:
    event: Event
    at: float
    guard: Guard | None
    # Where the agent worked, and what was checked out there.
    worktree: str
    head: Head

    @classmethod
    def of(cls, saved: dict[str, Any]) -> Self:
        guard = saved["guard"] and Guard(*saved["guard"])
        place = saved.get("worktree", ""), Head(*saved.get("head", ()))
        return cls(Event(**saved["event"]), saved["at"], guard, *place)

    @property
    def time(self) -> str:
        return datetime.fromtimestamp(self.at, UTC).isoformat()
