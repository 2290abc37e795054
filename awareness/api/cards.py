"""Cards, risks, flags and the review list."""

from typing import TypedDict

from django.http import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.accounts.callers import Right
from awareness.api.base import DeletedReply, Endpoint, paged, streamed
from awareness.api.reference import IF_MATCH, documented, page_of
from awareness.api.tasks import read_board
from awareness.core import limits
from awareness.core.paging import ROWS_AT_ONCE, page
from awareness.protocol.board.tasks import TaskReply
from awareness.protocol.fields import Count, Input, Text
from awareness.protocol.knowledge.cards import (
    CardInput,
    CardListInput,
    CardReply,
    OriginInput,
    VersionReply,
    WholeCardReply,
    describe_card,
    describe_version,
    describe_whole,
)
from awareness.protocol.knowledge.reviews import ReviewListInput, ReviewReply, describe_review
from awareness.protocol.knowledge.saving import SavedReply, describe_saved
from awareness.protocol.listing import ListInput
from awareness.protocol.requests import named_memory
from awareness.workflows import browsing, curation, removal
from awareness.workflows.forgetting import forget
from memories.catalog import access_memory
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, cards, reviews
from memories.knowledge.card_queries import CardFilter
from memories.knowledge.cards import Outcome
from memories.models import Kind


class SupersedeInput(OriginInput):
    superseded_by = Text(help_text="The card that takes its place.").or_none()


class OverviewInput(Input):
    memory_id = Text()
    query = Text(max_length=limits.REQUEST_BYTES)
    limit = Count(1, 500, default=120)


class DismissedReply(TypedDict):
    id: str
    dismissed: bool


class OverviewReply(TypedDict):
    memory_id: str
    knowledge_cards: list[CardReply]
    risks: list[CardReply]
    action_items: list[TaskReply]


class CardList(Endpoint):
    def listed(self, key: str, kind: str) -> Response:
        memory, given = self.memory(), self.query(CardListInput)
        found = card_queries.list_cards(
            self.caller, memory, given.card_filter(kind), limit=given.limit, offset=given.offset
        )
        return paged(key, found, describe_card)


class Cards(CardList):
    @documented(
        "List or search cards",
        reply=page_of(CardReply, "cards"),
        parameters=[CardListInput],
        operation_id="cards_list",
    )
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        return self.listed("cards", Kind.CARD)

    @documented(
        "Create a card, a risk or a flag. A repeat or a new version gives 200",
        request=CardInput,
        reply=SavedReply,
        statuses=[200, 201],
    )
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(Right.WRITE), CardInput.parse(self.body())
        saved = curation.save(self.caller, memory, given.draft(), given.origin())
        status = 201 if saved.outcome == Outcome.CREATED else 200
        return Response(describe_saved(saved, given.notices), status=status)


class OneCard(Endpoint):
    @documented("Read a card whole, with the reasons for its salience", reply=WholeCardReply)
    @by_user
    def get(self, request: Request, memory_id: str, card_id: str) -> Response:
        return Response(describe_whole(card_queries.get_card(self.memory(), card_id)))

    @documented("Edit or pin a card", request=CardInput, reply=SavedReply, parameters=[IF_MATCH])
    @by_user
    def patch(self, request: Request, memory_id: str, card_id: str) -> Response:
        memory, given = self.memory(Right.WRITE), CardInput.parse(self.versioned_body())
        saved = curation.save(self.caller, memory, given.draft(card_id), given.origin())
        return Response(describe_saved(saved, given.notices))

    @documented("Delete a card and its history", reply=DeletedReply)
    @by_user
    def delete(self, request: Request, memory_id: str, card_id: str) -> Response:
        memory = self.memory(Right.DELETE)
        forget(
            self.caller, memory, EventFilter(ids=[str(card_queries.get_card(memory, card_id).id)])
        )
        return Response(DeletedReply(id=card_id, deleted=True))


class History(Endpoint):
    @documented(
        "List a card's versions, the current one first",
        reply=page_of(VersionReply, "versions"),
        parameters=[ListInput],
    )
    @by_user
    def get(self, request: Request, memory_id: str, card_id: str) -> HttpResponseBase:
        versions = card_queries.history(card_queries.get_card(self.memory(), card_id))
        given = self.query(ListInput)
        found = page(versions, given.window)
        if given.limit > ROWS_AT_ONCE:
            return streamed(request._request, "versions", found, describe_version)
        return paged("versions", found, describe_version)


class OneVersion(Endpoint):
    @documented("Delete one version of a card, by its id or its number", reply=DeletedReply)
    @by_user
    def delete(self, request: Request, memory_id: str, card_id: str, version_id: str) -> Response:
        deleted = removal.delete_version(
            self.caller, self.memory(Right.DELETE), card_id, version_id
        )
        return Response(DeletedReply(id=str(deleted.id), deleted=True))


class Supersede(Endpoint):
    @documented("Retire a card, keeping its history", request=SupersedeInput, reply=CardReply)
    @by_user
    def patch(self, request: Request, memory_id: str, card_id: str) -> Response:
        memory, given = self.memory(Right.WRITE), SupersedeInput.parse(self.body())
        card = cards.supersede(self.caller, memory, card_id, given.superseded_by, given.origin())
        return Response(describe_card(card))


class Restore(Endpoint):
    @documented("Bring back a dropped or retired card", request=OriginInput, reply=CardReply)
    @by_user
    def post(self, request: Request, memory_id: str, card_id: str) -> Response:
        memory, origin = self.memory(Right.WRITE), OriginInput.parse(self.body()).origin()
        return Response(describe_card(cards.restore(self.caller, memory, card_id, origin)))


class Risks(CardList):
    @documented("List risks", reply=page_of(CardReply, "risks"), parameters=[CardListInput])
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        return self.listed("risks", Kind.RISK)


class Flags(CardList):
    @documented("List flags", reply=page_of(CardReply, "flags"), parameters=[CardListInput])
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        return self.listed("flags", Kind.FLAG)


class Reviews(Endpoint):
    @documented(
        "List likely contradictions, likely duplicates and stale cards",
        reply=page_of(ReviewReply, "reviews"),
        parameters=[ReviewListInput],
    )
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(ReviewListInput)
        doubts = browsing.reviews_with_cards(memory, given.user_id)
        return paged("reviews", page(doubts, given.window), describe_review)


class Dismiss(Endpoint):
    @documented("Close a review, and leave its cards as they are", reply=DismissedReply)
    @by_user
    def post(self, request: Request, memory_id: str, review_id: str) -> Response:
        reviews.dismiss(self.caller, self.memory(Right.WRITE), review_id)
        return Response(DismissedReply(id=review_id, dismissed=True))


class Overview(Endpoint):
    @documented("List cards, risks and tasks at once", request=OverviewInput, reply=OverviewReply)
    @by_user
    def post(self, request: Request) -> Response:
        given = OverviewInput.parse(self.body())
        memory = access_memory(self.caller, named_memory(given.memory_id))

        def listed(kind: str) -> list[CardReply]:
            chosen = CardFilter(kind, query=given.query)
            found, _ = card_queries.list_cards(self.caller, memory, chosen, limit=given.limit)
            return [describe_card(card) for card in found]

        # The board is shared by all users.
        board = None if memory.only_user_id else read_board(memory, {"limit": given.limit})
        return Response(
            OverviewReply(
                memory_id=str(memory.id),
                knowledge_cards=listed(Kind.CARD),
                risks=listed(Kind.RISK),
                action_items=board["action_items"] if board else [],
            )
        )
