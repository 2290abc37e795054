"""The routes that write, list, read and delete a memory's events one by one."""

from dataclasses import replace
from typing import TypedDict

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.accounts.callers import Right
from awareness.api.base import DeletedReply, Endpoint, paged
from awareness.api.reference import IDEMPOTENCY_KEY, documented, page_of
from awareness.api.writes import WriteEndpoint
from awareness.core import limits
from awareness.core.cleaning import dump_json
from awareness.core.errors import Invalid
from awareness.protocol.events.filters import FilterInput
from awareness.protocol.events.new_events import EventInput
from awareness.protocol.events.summaries import AroundInput, EventReply, PageInput, describe
from awareness.protocol.events.writes import ParsedWrite, WriteReply, parse_write
from awareness.protocol.fields import Anything, Flag, Object, Strings
from awareness.protocol.forgetting import LineageReply, describe_report
from awareness.workflows import browsing
from awareness.workflows.forgetting import forget_here_or_personal
from awareness.workflows.preferences import memory_holding
from memories.events import timeline
from memories.events.filters import EventFilter


class ContentInput(EventInput):
    content = Anything(help_text="Text, or any JSON, which is stored as its text.")
    kwargs = Object(help_text="Any of these fields, or metadata. The top level wins.")

    def as_write(self, memory_id: str) -> ParsedWrite:
        if self.content is None:
            raise Invalid("content: required. Send the text to remember.")
        text = self.content if isinstance(self.content, str) else dump_json(self.content)
        keys = {**self.kwargs, **self._raw, "memory_id": memory_id, "content": text}
        keys.pop("kwargs", None)
        return parse_write(keys)


class ContentReply(WriteReply):
    job_id: str | None


class DeletionInput(FilterInput):
    ids = Strings(limits.EVENTS_PER_REQUEST)
    dry_run = Flag(default=False, help_text="Say what would happen, and delete nothing.")

    def event_filter(self) -> EventFilter:
        """Elsewhere a misspelt or empty condition is ignored. Here it would delete too much."""
        named = {name: getattr(self, name) if name in self.fields else None for name in self._raw}
        for name, value in (self.metadata_filter | named).items():
            if value in (None, "", [], {}):
                raise Invalid(f"{name[:60]}: unknown or empty. Give it a value, or leave it out.")
        return replace(super().event_filter(), ids=tuple(self.ids), tags_in_any_case=False)


class DeletedEventReply(DeletedReply, LineageReply):
    pass


class DeletionReply(LineageReply):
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
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(PageInput)
        page = timeline.list_events(
            memory,
            given.event_filter(),
            limit=given.limit,
            offset=given.offset,
            oldest_first=given.sent("session_id"),
        )
        return Response([describe(event) for event in page])

    @documented(
        "Record one event", request=ContentInput, reply=ContentReply, parameters=[IDEMPOTENCY_KEY]
    )
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        reply = self.write(ContentInput.parse(self.body()).as_write(memory_id))
        return Response({**reply, "job_id": reply.get("id")})


class OneEvent(Endpoint):
    @documented("Read one event, whole", reply=EventReply)
    @by_user
    def get(self, request: Request, memory_id: str, event_id: str) -> Response:
        memory = memory_holding(self.caller, self.memory(), event_id)
        return Response(describe(timeline.get_event(memory, event_id)))

    @documented("Delete one event", reply=DeletedEventReply)
    @by_user
    def delete(self, request: Request, memory_id: str, event_id: str) -> Response:
        memory, chosen = self.memory(Right.DELETE), EventFilter(ids=[event_id])
        if not (report := forget_here_or_personal(self.caller, memory, chosen)).matched:
            raise timeline.no_such_event()
        return Response(DeletedEventReply(id=event_id, deleted=True, **describe_report(report)))


class DeleteEvents(Endpoint):
    @documented("Delete by session, user or filter", request=DeletionInput, reply=DeletionReply)
    @by_user
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(Right.DELETE), DeletionInput.parse(self.body())
        if request.query_params:
            raise Invalid("Send the filter and dry_run in the body, not in the URL.")
        dry_run = given.dry_run
        report = forget_here_or_personal(self.caller, memory, given.event_filter(), dry_run=dry_run)
        deleted, lineage = 0 if dry_run else report.matched, describe_report(report)
        return Response(
            DeletionReply(matched=report.matched, deleted=deleted, dry_run=dry_run, **lineage)
        )


class Timeline(Endpoint):
    @documented("List events, newest first", reply=TimelineReply, parameters=[PageInput])
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(PageInput)
        chosen = given.event_filter()
        found = browsing.list_events(memory, chosen, limit=given.limit, offset=given.offset)
        return paged("events", found, describe)


class Around(Endpoint):
    @documented(
        "Read an event with the turns around it",
        reply=page_of(EventReply, "events"),
        parameters=[AroundInput],
    )
    @by_user
    def get(self, request: Request, memory_id: str, event_id: str) -> Response:
        turns = browsing.turns_around(self.memory(), event_id, self.query(AroundInput).turns)
        return paged("events", (turns, len(turns)), describe)
