"""The routes that record."""

from typing import Any, NotRequired, TypedDict

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import IDEMPOTENCY_KEY, Endpoint, documented
from awareness.protocol.requests import idempotency_key
from awareness.protocol.writes import INSIGHTS_NOT_STORED, WriteInput, WriteReply, write


class EventsReply(WriteReply):
    cloud_id: NotRequired[str]


class BatchReply(WriteReply):
    session_id: str | None
    events_processed: int


class InsightsReply(TypedDict):
    status: str
    insights_stored: bool
    notice: str


class WriteEndpoint(Endpoint):
    def write(self, body: Any) -> WriteReply:
        return write(self.caller, body, idempotency_key=idempotency_key(self.request._request))


class RecordEvents(WriteEndpoint):
    @documented(
        "Record one event or a list",
        request=WriteInput,
        reply=EventsReply,
        parameters=[IDEMPOTENCY_KEY],
    )
    def post(self, request: Request) -> Response:
        reply = self.write(self.body())
        return Response({**reply, "cloud_id": reply["id"]} if "id" in reply else reply)


class RecordSteps(WriteEndpoint):
    @documented(
        "Record a session's steps. Closing a session changes nothing",
        request=WriteInput,
        reply=BatchReply,
        parameters=[IDEMPOTENCY_KEY],
    )
    def post(self, request: Request) -> Response:
        body = self.body()
        reply = self.write(body)
        session_id = str(body.get("session_id") or "") or None
        return Response({**reply, "session_id": session_id, "events_processed": reply["accepted"]})


class SubmitInsights(Endpoint):
    """The SDKs call this right after a write, and would report the write as failed on a 404."""

    @documented("Accept insights, and say that they were not stored", reply=InsightsReply)
    def post(self, request: Request, memory_id: str) -> Response:
        self.memory(Right.WRITE)
        return Response(
            InsightsReply(status="skipped", insights_stored=False, notice=INSIGHTS_NOT_STORED)
        )
