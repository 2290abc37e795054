"""What a worker says of its run."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from awareness.core.text import clip
from memories.models import Memory
from squads.runs import logs

_HASHES = ("commit", "merge_commit", "commits")
_LONG_CHARS = 20_000
_SHORT_CHARS = 500
_CHARS = {"answer": _LONG_CHARS, "command": 2000}
# A text is cut once it is redacted, since a part of a secret would not be known for one.
_BEYOND_THE_CUT = 5000


@dataclass(frozen=True)
class Report:
    # By the run's columns. What is left out stays as it was.
    facts: dict[str, Any] = field(default_factory=dict)
    # Text to append as it was sent, and how many characters were sent before it.
    log: str = ""
    log_offset: int | None = None
    redacted_log: str = ""

    def __bool__(self) -> bool:
        return bool(self.facts or self.log)

    @property
    def for_the_task(self) -> dict[str, str]:
        return {name: self.facts[name] for name in ("branch", "commit") if self.facts.get(name)}

    def redacted(self, memory: Memory) -> Self:
        """And cut to length. Before the board is locked, since a log can be long."""
        facts = {name: _stored(memory, name, value) for name, value in self.facts.items()}
        return replace(self, facts=facts, redacted_log=logs.redacted(memory, self.log))


def _stored(memory: Memory, name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {inner: _stored(memory, inner, each) for inner, each in value.items()}
    if name in _HASHES or not isinstance(value, list | str):
        return value
    if isinstance(value, list):
        return [_stored(memory, name, each) for each in value]
    if name == "output":
        # A check says at its end what went wrong.
        return memory.redact(value[-_LONG_CHARS - _BEYOND_THE_CUT :])[-_LONG_CHARS:]
    chars = _CHARS.get(name, _SHORT_CHARS)
    return clip(memory.redact(value[: chars + _BEYOND_THE_CUT]), chars)
