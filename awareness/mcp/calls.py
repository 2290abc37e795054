"""What a tool is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Protocol

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Refusal
from awareness.protocol.fields import Flag, Input
from awareness.protocol.requests import named_memory
from awareness.protocol.waiting import Hold
from memories import personal
from memories.catalog import access_memory
from memories.models import Memory

Result = Mapping[str, Any]


class Effect(Enum):
    """The most that a tool can do, with any arguments. Hosts decide by it whether to ask first."""

    READS = auto()
    ADDS = auto()
    # It can overwrite, retire or delete something.
    CHANGES = auto()


class PersonalInput(Input):
    personal = Flag(
        required=False,
        help_text="A preference of the user's own, for all their projects. Nobody else sees it.",
    )


@dataclass(frozen=True)
class Call:
    caller: Caller
    arguments: dict[str, Any]
    idempotency_key: str
    hold: Hold
    # The most that the caller's host shows of a reply.
    host_tokens: int

    @property
    def names_a_budget(self) -> bool:
        return self.arguments.get("token_budget") not in (None, "")

    def budgeted(self) -> dict[str, Any]:
        """The arguments, with a budget that the host shows whole unless they name another."""
        usual = {} if self.names_a_budget else {"token_budget": self.host_tokens}
        return self.arguments | usual

    def with_arguments(self, **arguments: object) -> "Call":
        return replace(self, arguments=self.arguments | arguments)

    @property
    def is_personal(self) -> bool:
        return PersonalInput.parse(self.arguments).personal

    def memory(self, need: Right = Right.READ) -> Memory:
        named = personal.ALIAS if self.is_personal else named_memory(self.arguments["memory_id"])
        return access_memory(self.caller, named, need)


class AnyTool(Protocol):
    """What the endpoint needs of a tool, full or lean."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def effect(self) -> Effect: ...
    @property
    def by_user(self) -> bool: ...

    def describe(self) -> dict[str, Any]: ...
    def answer(self, call: Call) -> str: ...
    def refuse(self, refusal: Refusal) -> str: ...
