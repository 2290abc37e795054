"""The one redactor. It is idempotent, and runs in time linear in the text.

Each of the other modules finds secrets in one way, and says where they are. tests/redaction has
the samples that they are measured on.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from awareness.core.limits import LABEL_CHARS
from awareness.core.redaction import labelled, placed, private, tokens
from awareness.core.text import clip, opens_with

MARK = "[REDACTED]"
# Taking a secret out can bring the next one within reach of its label.
_MOST_PASSES = 5
_LEAST_CHARS = len("pw=1234")
# The fields of rows that hold an `identifier`.
IDENTIFIERS = ("session_id", "user_id", "external_id", "key")
# These tell rows apart too, but a memory that keeps secrets keeps them here.
NAMES = ("name", "predicate")
# In an object, one of the first can say what one of the second is.
_LABEL_KEYS, _VALUE_KEYS = ("name", "key", "title"), ("value", "summary")

Finder = Callable[[str], list[tuple[int, int]]]


def _credentials(text: str) -> list[tuple[int, int]]:
    # The one letter whose lower case is longer would shift every later position.
    lowered = text.replace("İ", "i").lower()
    return sorted([*labelled.find(text, lowered), *placed.find(text, lowered)])


# The writer marked private spans, so they go even where secrets are kept.
_MARKED: dict[str, Finder] = {"private": private.find}
_ALL: dict[str, Finder] = _MARKED | {
    "private_key": tokens.find_private_keys,
    "token": tokens.find,
    "credential": _credentials,
}


class Redactor:
    """Redacts text and counts what it removed, by kind."""

    def __init__(self, *, secrets: bool = True) -> None:
        self.secrets = secrets
        self.found: Counter[str] = Counter()

    def text(self, text: str) -> str:
        return self._redact(text, lambda _: MARK)

    def name(self, name: str) -> str:
        """For what tells things apart: each secret gets a mark of its own, the same every time."""
        if isinstance(name, Replaced):
            self.found += name.take_count()
        redacted = self._redact(name, _own_mark)
        return _own_mark(name) if len(name) <= LABEL_CHARS < len(redacted) else redacted

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.json(item) for item in value]
        if isinstance(value, dict):
            labels = [value[key] for key in _LABEL_KEYS if isinstance(value.get(key), str)]
            redacted = {
                self.name(key): self._member(item, labels if key in _VALUE_KEYS else [key])
                for key, item in value.items()
            }
            return redacted | _title_cut_again(value, redacted)
        return value

    def _member(self, value: Any, labels: list[str]) -> Any:
        if isinstance(value, list):
            return [self._member(item, labels) for item in value]
        if self.secrets and any(labelled.is_secret_member(label, value) for label in labels):
            self.found["credential"] += 1
            return MARK
        return self.json(value)

    def _redact(self, text: str, mark: Callable[[str], str]) -> str:
        for _ in range(_MOST_PASSES if len(text) >= _LEAST_CHARS else 0):
            before = text
            for kind, find in (_ALL if self.secrets else _MARKED).items():
                if spans := find(text):
                    text = "".join(self._pieces(text, spans, kind, mark))
            if text == before:
                break
        return text

    def _pieces(
        self, text: str, spans: Iterable[tuple[int, int]], kind: str, mark: Callable[[str], str]
    ) -> Iterator[str]:
        resume = 0
        for start, end in spans:
            if start >= resume:
                self.found[kind] += 1
                yield from (text[resume:start], mark(text[start:end]))
            resume = max(resume, end)
        yield text[resume:]


class Replaced(str):
    """An identifier that held a secret. It carries the count to the reply of whoever stores it."""

    sent: str
    found: Counter[str]

    def take_count(self) -> Counter[str]:
        found, self.found = self.found, Counter()
        return found


def identifier(sent: str) -> str:
    """The form in which a key or an id is stored and looked for, whatever the memory."""
    redactor = Redactor()
    if (stored := redactor.name(sent)) == sent:
        return sent
    replaced = Replaced(stored)
    replaced.sent, replaced.found = sent, redactor.found
    return replaced


def forms_of(given: str) -> list[str]:
    """To look for. What was stored before a rule caught its identifier has it as it was sent."""
    stored = identifier(given)
    return [stored, stored.sent] if isinstance(stored, Replaced) else [stored]


def _title_cut_again(sent: dict[str, Any], redacted: dict[str, Any]) -> dict[str, str]:
    """A title that is the start of its summary may end within a secret, which no rule knows."""
    title, summary = sent.get("title"), sent.get("summary")
    if not (isinstance(title, str) and isinstance(summary, str) and opens_with(summary, title)):
        return {}
    if opens_with(redacted["summary"], redacted["title"]):
        return {}
    return {"title": clip(redacted["summary"].partition("\n")[0].strip(), len(title))}


def _own_mark(secret: str) -> str:
    # With no key, so that it is the same on the server that imports an export.
    return "redacted-" + hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:16]
