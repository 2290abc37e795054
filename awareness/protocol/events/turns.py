"""Turns and checkpoints, as hooks and importers send them."""

from typing import Any

from awareness.core import limits
from awareness.protocol.events.writes import parse_event
from awareness.protocol.fields import Flag, Input, Strings, Text, Time
from awareness.workflows.turns import NewTurn
from memories.events.recording import NewEvent


class TurnInput(Input):
    """Beside the fields of an event."""

    provisional = Flag(default=False)
    provisional_ids = Strings(4)
    former_id = Text(max_length=4 * limits.LABEL_CHARS)


class CheckpointInput(Input):
    external_id = Text(required=True)
    session_id = Text(required=True)
    source = Text()
    timestamp = Time()
    files = Strings(limits.TAGS)


_OF_THE_TURN = frozenset(TurnInput().fields)


def parse_turn(record: Any) -> NewTurn:
    given = TurnInput.parse_untyped(record)
    fields = {name: value for name, value in record.items() if name not in _OF_THE_TURN}
    return NewTurn(parse_event({"event_type": "message", **fields}), **given)


def parse_checkpoint(record: Any) -> tuple[NewEvent, list[str]]:
    """The event that it will be, less its text, and the files that its conversation changed."""
    given = CheckpointInput.parse_untyped(record)
    files, at = given.pop("files", []), given.pop("timestamp", None)
    return NewEvent("", occurred_at=at, **given), files
