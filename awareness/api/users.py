"""The end users that a memory knows of, and the owner of the key."""

from datetime import datetime
from typing import TypedDict

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.accounts.models import User
from awareness.api.base import Endpoint, paged
from awareness.api.reference import documented, page_of
from awareness.core.paging import page
from awareness.core.timestamps import timestamp
from awareness.protocol.listing import ListInput
from memories.events import timeline


class EndUserReply(TypedDict):
    user_id: str
    event_count: int
    last_active_at: str


class MeReply(TypedDict):
    id: str
    name: str
    email: str
    workspace_id: str
    role: str
    # Whether this key opens their personal memory.
    personal: bool


class EndUsers(Endpoint):
    @documented(
        "List the values of user_id", reply=page_of(EndUserReply, "users"), parameters=[ListInput]
    )
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        def describe(row: tuple[str, int, datetime]) -> EndUserReply:
            return EndUserReply(
                user_id=row[0], event_count=row[1], last_active_at=timestamp(row[2])
            )

        users = timeline.end_users(self.memory())
        return paged("users", page(users, self.query(ListInput).window), describe)


class Me(Endpoint):
    @documented("Whose key this is", reply=MeReply)
    def get(self, request: Request) -> Response:
        caller = self.caller
        email = User.objects.get(id=caller.user_id).email
        return Response(
            MeReply(
                id=str(caller.user_id),
                name=email.partition("@")[0],
                email=email,
                workspace_id=str(caller.workspace_id),
                role=caller.role,
                personal=caller.personal,
            )
        )
