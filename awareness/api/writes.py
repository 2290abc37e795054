"""The routes that record."""

from typing import Any, NotRequired

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import Endpoint
from awareness.api.reference import IDEMPOTENCY_KEY, documented
from awareness.protocol.events.new_events import WriteInput
from awareness.protocol.events.writes import WriteReply, write
from awareness.protocol.fields import Anything
from awareness.protocol.knowledge import insights
from awareness.protocol.knowledge.cards import OriginInput
from awareness.protocol.requests import idempotency_key


class EventsReply(WriteReply):
    cloud_id: NotRequired[str]


class BatchReply(WriteReply):
    session_id: str | None
    events_processed: int


class SubmitReply(WriteReply):
    memory_id: str


class SubmitInput(OriginInput):
    insights = Anything(help_text="The envelope. Its keys may stand at the top level instead.")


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


class SubmitInsights(WriteEndpoint):
    @documented(
        "Store cards, risks, flags, tasks, skills, entities and relations",
        request=SubmitInput,
        reply=SubmitReply,
        parameters=[IDEMPOTENCY_KEY],
    )
    def post(self, request: Request, memory_id: str) -> Response:
        memory, body = self.memory(Right.WRITE), self.body()
        given = SubmitInput.parse_untyped(body)
        given.setdefault("insights", {name: body[name] for name in body.keys() & insights.KEYS})
        named = {"memory_id": str(memory.id)}
        return Response({**self.write(given | named), **named})
