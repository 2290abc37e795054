"""The journal, whose entries are the events that have a topic."""

from awareness.core import limits
from awareness.protocol.events.filters import FilterInput
from awareness.protocol.events.new_events import EventInput
from awareness.protocol.events.writes import ParsedWrite, parse_write
from awareness.protocol.fields import Text
from awareness.protocol.listing import ListInput


class EntryInput(EventInput):
    topic = Text(required=True, help_text="What the entry is about, such as deploys.")
    content = Text(required=True, max_length=limits.CONTENT_BYTES)

    def as_write(self, memory_id: object) -> ParsedWrite:
        return parse_write({"event_type": "journal", **self._raw, "memory_id": str(memory_id)})


class JournalInput(FilterInput, ListInput):
    topic = Text(help_text="Only this topic.")
