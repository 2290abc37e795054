"""The journal."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.accounts.callers import Right
from awareness.api.base import paged
from awareness.api.reference import documented, page_of
from awareness.api.writes import WriteEndpoint
from awareness.protocol.events.journal import EntryInput, JournalInput
from awareness.protocol.events.summaries import EventReply, describe
from awareness.protocol.events.writes import WriteReply
from awareness.workflows import browsing


class Journal(WriteEndpoint):
    @documented(
        "Read the journal, the newest first",
        reply=page_of(EventReply, "entries"),
        parameters=[JournalInput],
    )
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(JournalInput)
        found = browsing.journal(
            memory, given.event_filter(), given.topic, limit=given.limit, offset=given.offset
        )
        return paged("entries", found, describe)

    @documented("Add to the journal", request=EntryInput, reply=WriteReply)
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory = self.memory(Right.WRITE)
        return Response(self.write(EntryInput.parse(self.body()).as_write(memory.id)))
