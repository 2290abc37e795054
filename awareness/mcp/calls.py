"""What a tool is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from awareness.accounts.callers import Caller, Right
from awareness.protocol.holding import Hold
from awareness.protocol.requests import named_memory
from memories.catalog import access_memory
from memories.models import Memory

# Room in a budget for the keys that a tool adds around what it was given.
ENVELOPE_BYTES = 80

Result = Mapping[str, Any]


@dataclass(frozen=True)
class Call:
    caller: Caller
    arguments: dict[str, Any]
    idempotency_key: str
    hold: Hold

    def memory(self, need: Right = Right.READ) -> Memory:
        return access_memory(self.caller, named_memory(self.arguments["memory_id"]), need)
