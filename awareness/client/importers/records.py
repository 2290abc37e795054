"""What every importer gives: records for the server, and problems for the user."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from awareness.core import limits
from awareness.core.redaction import Redactor

_PART_CHARS = limits.CONTENT_BYTES // 4


@dataclass(frozen=True)
class Record:
    type: str
    fields: dict[str, Any]
    # The file, and the line if there is one.
    where: str


@dataclass(frozen=True)
class Problem:
    where: str
    cause: str
    # False if the record was imported all the same.
    skipped: bool = True


Read = Iterator[Record | Problem]


def events(where: str, external_id: str, content: str, kind: str = "event", **fields: Any) -> Read:
    """One event or, for a text over the limit, several."""
    if len(content.encode(errors="replace")) <= limits.CONTENT_BYTES:
        yield Record(kind, {"external_id": external_id, "content": content, **fields}, where)
        return
    # Before it is cut, because a secret could lie across two parts.
    content = Redactor().text(content)
    for n, start in enumerate(range(0, len(content), _PART_CHARS)):
        own = (
            {**fields, "former_id": f"{fields['former_id']}:{n}"}
            if "former_id" in fields
            else fields
        )
        part = content[start : start + _PART_CHARS]
        yield from events(where, f"{external_id}:{n}", part, kind, **own)
