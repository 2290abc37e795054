"""How long a workspace keeps raw conversations."""

from typing import TypedDict

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.api.base import Endpoint
from awareness.api.reference import documented
from awareness.core.errors import Invalid
from awareness.protocol.retention import RetentionInput
from awareness.workflows import retention


class RetentionReply(TypedDict):
    days: int | None


class ExpiringReply(TypedDict):
    turns: int
    conversations: int
    bytes: int


class ChosenReply(RetentionReply):
    dry_run: bool
    expiring: ExpiringReply


class Retention(Endpoint):
    @documented("How long raw conversations are kept", reply=RetentionReply)
    def get(self, request: Request) -> Response:
        return Response(RetentionReply(days=retention.days_kept(self.caller)))

    @documented(
        "Choose how long raw conversations are kept", request=RetentionInput, reply=ChosenReply
    )
    def put(self, request: Request) -> Response:
        if "dry_run" in self.parameters():
            raise Invalid("dry_run: send it in the body. Nothing was changed.")
        given = RetentionInput.parse(self.body())
        expiring = retention.foresee(self.caller, given.days)
        if not given.dry_run:
            retention.choose(self.caller, given.days)
        return Response({"days": given.days, "dry_run": given.dry_run, "expiring": vars(expiring)})
