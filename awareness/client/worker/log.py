"""Make output fit to be stored: plain, redacted and bounded."""

import re
import threading
from collections import deque

from awareness.core.redaction import Redactor

RESULT_CHARS = 8000
LOG_BYTES = 2**20
_UNPRINTABLE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))|[\x00-\x08\x0b\x0c\x0e-\x1f]"
)
# It is redacted only if the text before it has begun a secret that is still going on.
_PROBE = "Zm9sbG93cyBhIGxpbmUgdGhhdCBvcGVucyBhIHNlY3JldCBvciBhIHNwYW4gMDE5\n"


def storable(text: str) -> str:
    return Redactor().text(_UNPRINTABLE.sub("", text))


def as_result(text: str) -> str:
    text = storable(text).strip()
    return text if len(text) <= RESULT_CHARS else "…" + text[-RESULT_CHARS:]


class Tail:
    """The end of a stream. Far more than is reported, so that no cut splits a secret."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque()
        self._room = LOG_BYTES

    def add(self, line: str) -> None:
        self._lines.append(line)
        self._room -= len(line)
        while self._room + len(self._lines[0]) <= 0 and len(self._lines) > 1:
            self._room += len(self._lines.popleft())

    @property
    def is_full(self) -> bool:
        return self._room <= 0

    def __str__(self) -> str:
        return "".join(self._lines.copy())


class Log:
    """What a run has printed and the server does not have yet."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting, self._is_held = Tail(), False
        self._piece, self._offset = "", 0

    def add(self, text: str) -> None:
        with self._lock:
            # The start of a secret must not be dropped while the rest is kept.
            if text and not (self._is_held and self._waiting.is_full):
                self._waiting.add(text)

    @property
    def is_owed(self) -> bool:
        return bool(self._piece)

    def piece(self, *, is_last: bool = False) -> dict[str, object]:
        """Fields of a run's report. They stay the same until `arrived`."""
        with self._lock:
            if not self._piece and (text := str(self._waiting)):
                probed = storable(text + ("" if is_last else _PROBE))
                self._is_held = not (is_last or probed.endswith(_PROBE))
                if not self._is_held:
                    self._waiting = Tail()
                    # A little too much, so that the server says that the start is missing.
                    whole = probed.removesuffix(_PROBE).encode(errors="replace")
                    self._piece = whole[-LOG_BYTES - 8 :].decode(errors="ignore")
        return {"log": self._piece, "log_offset": self._offset} if self._piece else {}

    def arrived(self) -> None:
        self._piece, self._offset = "", self._offset + len(self._piece)
