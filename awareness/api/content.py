"""The routes that write, list, read and delete a memory's events one by one."""

from typing import TypedDict

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import DeletedReply, Endpoint
from awareness.api.reference import IDEMPOTENCY_KEY, documented
from awareness.api.writes import WriteEndpoint
from awareness.core import limits
from awareness.core.cleaning import dump_json
from awareness.core.errors import Invalid
from awareness.protocol.events.filters import FilterInput, event_filter
from awareness.protocol.events.new_events import EventInput
from awareness.protocol.events.summaries import EventReply, PageInput, describe
from awareness.protocol.events.writes import WriteReply
from awareness.protocol.fields import Anything, Flag, Object, Strings
from awareness.workflows.forgetting import forget
from memories.events import timeline
from memories.events.filters import EventFilter


class ContentInput(EventInput):
    content = Anything(help_text="Text, or any JSON, which is stored as its text.")
    kwargs = Object(help_text="Any of these fields, or metadata. The top level wins.")


class ContentReply(WriteReply):
    job_id: str | None


class DeletionInput(FilterInput):
    ids = Strings(limits.EVENTS_PER_REQUEST)
    dry_run = Flag(default=False, help_text="Count the events, and delete none.")


class DeletionReply(TypedDict):
    matched: int
    deleted: int
    dry_run: bool


class TimelineReply(TypedDict):
    events: list[EventReply]
    total: int


class Content(WriteEndpoint):
    @documented(
        "List events: newest first, or a session in its order",
        reply=list[EventReply],
        parameters=[PageInput],
        operation_id="content_list",
    )
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(PageInput)
        page = timeline.list_events(
            memory,
            event_filter(given),
            limit=given["limit"],
            offset=given["offset"],
            oldest_first="session_id" in given,
        )
        return Response([describe(event) for event in page])

    @documented(
        "Record one event", request=ContentInput, reply=ContentReply, parameters=[IDEMPOTENCY_KEY]
    )
    def post(self, request: Request, memory_id: str) -> Response:
        body = self.body()
        given = ContentInput.parse_untyped(body)
        if "content" not in given:
            raise Invalid("content: required. Send the text to remember.")
        content = given["content"]
        fields = {**given.get("kwargs", {}), **body, "memory_id": memory_id}
        fields["content"] = content if isinstance(content, str) else dump_json(content)
        fields.pop("kwargs", None)
        reply = self.write(fields)
        return Response({**reply, "job_id": reply.get("id")})


class OneEvent(Endpoint):
    @documented("Read one event, whole", reply=EventReply)
    def get(self, request: Request, memory_id: str, event_id: str) -> Response:
        return Response(describe(timeline.get_event(self.memory(), event_id)))

    @documented("Delete one event", reply=DeletedReply)
    def delete(self, request: Request, memory_id: str, event_id: str) -> Response:
        if not forget(self.caller, self.memory(Right.DELETE), EventFilter(ids=[event_id])):
            raise timeline.no_such_event()
        return Response(DeletedReply(id=event_id, deleted=True))


class DeleteEvents(Endpoint):
    @documented("Delete by session, user or filter", request=DeletionInput, reply=DeletionReply)
    def post(self, request: Request, memory_id: str) -> Response:
        memory, body = self.memory(Right.DELETE), self.body()
        given = DeletionInput.parse_untyped(body)
        # Elsewhere these are ignored. Here a misspelt or empty condition would delete too much.
        if request.query_params:
            raise Invalid("Send the filter and dry_run in the body, not in the URL.")
        conditions = {
            **given.get("metadata_filter", {}),
            **{name: given.get(name) for name in body},
        }
        for name, value in conditions.items():
            if value in (None, "", [], {}):
                raise Invalid(f"{name[:60]}: unknown or empty. Give it a value, or leave it out.")
        dry_run = given["dry_run"]
        matched = forget(self.caller, memory, event_filter(given), dry_run=dry_run)
        return Response(
            DeletionReply(matched=matched, deleted=0 if dry_run else matched, dry_run=dry_run)
        )


class Timeline(Endpoint):
    @documented("List events, newest first", reply=TimelineReply, parameters=[PageInput])
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(PageInput)
        chosen = event_filter(given)
        page = timeline.list_events(memory, chosen, limit=given["limit"], offset=given["offset"])
        total = timeline.count_events(memory, chosen)
        return Response(TimelineReply(events=[describe(event) for event in page], total=total))
