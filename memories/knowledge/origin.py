"""Who wrote a piece of knowledge, and from what."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from billing import metering
from memories.models import Memory


@dataclass(frozen=True)
class Origin:
    session_id: str = ""
    user_id: str = ""
    agent_role: str = ""
    source_event_id: UUID | None = None
    occurred_at: datetime | None = None

    @property
    def long_ago(self) -> datetime | None:
        """A bare date, or a client's slow clock, must not make today's news look old."""
        old = self.occurred_at and timezone.now() - self.occurred_at > timedelta(days=1.5)
        return self.occurred_at if old else None


NOBODY = Origin()


def lock_for_change(caller: Caller, memory: Memory, need: Right = Right.WRITE) -> None:
    """Check the right, and hold the memory's lock until the transaction ends.

    A key, a version or a name is then checked and taken with nobody in between.
    """
    caller.require(need)
    memory.lock()


class KnowledgeWriter:
    """One caller's writes to one memory. Make it inside their transaction, as it takes the lock."""

    def __init__(self, caller: Caller, memory: Memory) -> None:
        lock_for_change(caller, memory)
        self.caller, self.memory = caller, memory

    def charge(self, writes: int = 1) -> None:
        metering.charge_writes(
            self.caller, self.memory.id, writes, unlisted=self.memory.is_personal
        )

    def stamp(self, origin: Origin) -> dict[str, Any]:
        return stamp(self.caller, self.memory, origin)


def stamp(caller: Caller, memory: Memory, origin: Origin) -> dict[str, Any]:
    """The columns that every derived row has."""
    return {
        **memory.columns,
        "key_id": caller.key_id,
        "source_event_id": origin.source_event_id,
        "session_id": origin.session_id,
        "user_id": memory.user(origin.user_id),
        "agent_role": memory.redact(origin.agent_role),
    }
