"""The journal, pages, and the turns around an event."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import Endpoint, paged
from awareness.api.reference import IF_MATCH, documented, page_of
from awareness.core.cleaning import clean_text
from awareness.protocol.events.summaries import EventReply, describe
from awareness.protocol.events.writes import WriteReply
from awareness.protocol.knowledge import layers
from awareness.protocol.knowledge.cards import CardReply, WholeCardReply, describe_whole
from awareness.protocol.knowledge.curation import SavedReply
from memories.knowledge import pages


class Journal(Endpoint):
    @documented(
        "Read the journal, the newest first",
        reply=page_of(EventReply, "entries"),
        parameters=[layers.JournalInput],
    )
    def get(self, request: Request, memory_id: str) -> Response:
        found, total = layers.journal(self.memory(), self.parameters())
        return paged("entries", ([describe(each) for each in found], total))

    @documented("Add to the journal", request=layers.EntryInput, reply=WriteReply)
    def post(self, request: Request, memory_id: str) -> Response:
        return Response(layers.write_entry(self.caller, self.memory(Right.WRITE), self.body()))


class Pages(Endpoint):
    @documented(
        "List pages",
        reply=page_of(CardReply, "pages"),
        parameters=[layers.PageListInput],
        operation_id="pages_list",
    )
    def get(self, request: Request, memory_id: str) -> Response:
        return paged("pages", layers.list_pages(self.memory(), self.parameters()))


class OnePage(Endpoint):
    @documented("Read a page, such as people/sam", reply=WholeCardReply)
    def get(self, request: Request, memory_id: str, page: str) -> Response:
        return Response(describe_whole(pages.get_page(self.memory(), clean_text(page))))

    @documented(
        "Write a page, or one section of it",
        request=layers.PageInput,
        reply=SavedReply,
        parameters=[IF_MATCH],
    )
    def put(self, request: Request, memory_id: str, page: str) -> Response:
        memory = self.memory(Right.WRITE)
        return Response(
            layers.save_page(self.caller, memory, clean_text(page), self.versioned_body())
        )


class Around(Endpoint):
    @documented(
        "Read an event with the turns around it",
        reply=page_of(EventReply, "events"),
        parameters=[layers.AroundInput],
    )
    def get(self, request: Request, memory_id: str, event_id: str) -> Response:
        turns = layers.turns_around(self.memory(), event_id, self.parameters())
        return paged("events", ([describe(each) for each in turns], len(turns)))
