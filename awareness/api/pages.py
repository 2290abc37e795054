"""Pages about people, projects and topics."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.accounts.callers import Right
from awareness.api.base import Endpoint, paged
from awareness.api.reference import IF_MATCH, documented, page_of
from awareness.core import paging
from awareness.core.cleaning import clean_text
from awareness.protocol.knowledge.cards import CardReply, WholeCardReply, describe_whole
from awareness.protocol.knowledge.pages import PageInput, PageListInput, describe_listed_page
from awareness.protocol.knowledge.saving import SavedReply, describe_saved
from awareness.protocol.listing import ForUserInput
from awareness.workflows import browsing, curation
from memories.knowledge import pages


class Pages(Endpoint):
    @documented(
        "List pages",
        reply=page_of(CardReply, "pages"),
        parameters=[PageListInput],
        operation_id="pages_list",
    )
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(PageListInput)
        found = paging.page(browsing.pages_in(memory, given.category, given.user_id), given.window)
        return paged("pages", found, describe_listed_page)


class OnePage(Endpoint):
    @documented("Read a page, such as people/sam", reply=WholeCardReply, parameters=[ForUserInput])
    @by_user
    def get(self, request: Request, memory_id: str, page: str) -> Response:
        memory, user_id = self.memory(), self.query(ForUserInput).user_id
        return Response(describe_whole(pages.get_page(memory, clean_text(page), user_id)))

    @documented(
        "Write a page, or one section of it",
        request=PageInput,
        reply=SavedReply,
        parameters=[IF_MATCH],
    )
    @by_user
    def put(self, request: Request, memory_id: str, page: str) -> Response:
        memory, given = self.memory(Right.WRITE), PageInput.parse(self.versioned_body())
        saved = curation.save_page(self.caller, memory, given.change(clean_text(page)))
        return Response(describe_saved(saved))
