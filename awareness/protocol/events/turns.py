"""Turns and checkpoints, as hooks and importers send them."""

from awareness.core import limits
from awareness.core.ids import parse_id
from awareness.core.redaction import identifier
from awareness.protocol.events.new_events import parse_event
from awareness.protocol.fields import Flag, Identifier, Input, Strings, Text, Time
from awareness.workflows.turns import NewTurn
from memories.events.recording import NewEvent


class TurnInput(Input):
    """Beside the fields of an event."""

    provisional = Flag(default=False)
    provisional_ids = Strings(4)
    former_id = Identifier(max_length=4 * limits.LABEL_CHARS)
    captured = Flag(default=False)
    unheard = Strings(limits.UNHEARD)

    def event(self) -> NewEvent:
        rest = {name: value for name, value in self._raw.items() if name not in self.fields}
        return parse_event({"event_type": "message", **rest})


class CheckpointInput(Input):
    external_id = Identifier(required=True)
    session_id = Identifier(required=True)
    source = Text()
    timestamp = Time()
    files = Strings(limits.TAGS)


def parse_turn(record: object) -> NewTurn:
    given = TurnInput.parse(record)
    provisional_ids = [*map(identifier, given.provisional_ids)]
    unheard = [*map(parse_id, given.unheard)]
    return NewTurn(
        given.event(), given.provisional, provisional_ids, given.former_id, given.captured, unheard
    )


def parse_checkpoint(record: object) -> tuple[NewEvent, list[str]]:
    """The event that it will be, less its text, and the files that its conversation changed."""
    given = CheckpointInput.parse(record)
    event = NewEvent(
        "",
        source=given.source,
        session_id=given.session_id,
        external_id=given.external_id,
        occurred_at=given.timestamp,
    )
    return event, given.files
