"""Whether one host's hooks are working in one project."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from awareness.client.hooks.spool import Spool


@dataclass(frozen=True)
class Health:
    last_capture: str | None
    last_injection: str | None
    # Turns and checkpoints.
    waiting: int
    refused: int
    last_error: dict[str, str] | None


def health_of(spool: Spool, host: str) -> Health:
    notes = (spool.read(path).get("event", {}) for path in spool.waiting("notes", host))
    heard = sum(bool(event.get("text")) for event in notes)
    records = [
        x for path in spool.waiting("outbox", host) for x in spool.read(path).get("records", [])
    ]
    # A turn may wait twice: as an event told it, and as the transcript has it.
    doubles = {each for record in records for each in record.get("provisional_ids", [])}
    error = spool.marked(host, "error")
    return Health(
        _time(spool.marked(host, "capture")),
        _time(spool.marked(host, "injection")),
        heard + len({record["external_id"] for record in records} - doubles),
        len(spool.waiting("refused", host)),
        {"at": at, "message": error["message"]} if (at := _time(error)) else None,
    )


def _time(mark: dict[str, Any]) -> str | None:
    return datetime.fromtimestamp(mark["at"], UTC).isoformat(timespec="seconds") if mark else None
