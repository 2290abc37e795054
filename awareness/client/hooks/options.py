"""The variables that steer hooks. A wrong value must not fail a host, so its default stands in."""

import os
from typing import NamedTuple

_OFF = ("0", "false", "no", "n", "off")
_ON = ("", "1", "true", "yes", "y", "on")
# Claude Code and Codex cut a hook's text at 10,000 characters, and a prompt's hits may join it.
MOST_START_TOKENS = 2800


class Guard(NamedTuple):
    percent: int
    least_tokens: int
    pause_seconds: int
    # Zero leaves it to the host.
    window: int


class Options:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self.capture, self.inject = self._is_on("CAPTURE"), self._is_on("INJECT")
        self.start_tokens = min(self._number("START_TOKENS", 2500, least=250), MOST_START_TOKENS)
        guard = Guard(
            self._number("CONTEXT_GUARD_PERCENT", 75, least=1),
            self._number("CONTEXT_GUARD_TOKENS", 50_000),
            self._number("CONTEXT_GUARD_SECONDS", 600),
            self._number("CONTEXT_WINDOW", 0),
        )
        self.guard = guard if self._is_on("CONTEXT_GUARD") else None

    def _number(self, name: str, default: int, *, least: int = 0) -> int:
        value = os.environ.get(f"AWARENESS_{name}", "").strip()
        if value.isdecimal() and int(value) >= least:
            return int(value)
        if value:
            self.problems.append(f"AWARENESS_{name} must be a whole number, {least} or more.")
        return default

    def _is_on(self, name: str) -> bool:
        value = os.environ.get(f"AWARENESS_{name}", "").strip().lower()
        if value not in (*_ON, *_OFF):
            self.problems.append(f"AWARENESS_{name} must be 0 or 1, so it was taken as 1.")
        return value not in _OFF
