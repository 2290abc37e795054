"""The routes that record."""

from typing import NotRequired

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.accounts.callers import Right
from awareness.api.base import Endpoint
from awareness.api.reference import IDEMPOTENCY_KEY, documented
from awareness.protocol.events.new_events import WriteInput
from awareness.protocol.events.writes import (
    ParsedWrite,
    SubmitInput,
    WriteReply,
    parse_submission,
    parse_write,
)
from awareness.protocol.requests import idempotency_key
from awareness.workflows.writing import write


class EventsReply(WriteReply):
    cloud_id: NotRequired[str]


class BatchReply(WriteReply):
    session_id: str | None
    events_processed: int


class SubmitReply(WriteReply):
    memory_id: str


class WriteEndpoint(Endpoint):
    def write(self, parsed: ParsedWrite) -> WriteReply:
        key = idempotency_key(self.request._request)
        return parsed.reply(write(self.caller, parsed.write, idempotency_key=key))


class RecordEvents(WriteEndpoint):
    @documented(
        "Record one event or a list",
        request=WriteInput,
        reply=EventsReply,
        parameters=[IDEMPOTENCY_KEY],
    )
    @by_user
    def post(self, request: Request) -> Response:
        reply = self.write(parse_write(self.body()))
        return Response({**reply, "cloud_id": reply["id"]} if "id" in reply else reply)


class RecordSteps(WriteEndpoint):
    @documented(
        "Record a session's steps. Closing a session changes nothing",
        request=WriteInput,
        reply=BatchReply,
        parameters=[IDEMPOTENCY_KEY],
    )
    @by_user
    def post(self, request: Request) -> Response:
        body = self.body()
        reply = self.write(parse_write(body))
        session_id = str(body.get("session_id") or "") or None
        return Response({**reply, "session_id": session_id, "events_processed": reply["accepted"]})


class SubmitInsights(WriteEndpoint):
    @documented(
        "Store cards, risks, flags, tasks, skills, entities and relations",
        request=SubmitInput,
        reply=SubmitReply,
        parameters=[IDEMPOTENCY_KEY],
    )
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory = self.memory(Right.WRITE)
        reply = self.write(parse_submission(self.body(), memory.id))
        return Response({**reply, "memory_id": str(memory.id)})
