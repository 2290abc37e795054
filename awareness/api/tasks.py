"""The task board."""

from typing import Literal, TypedDict

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import DeletedReply, Endpoint, paged
from awareness.api.reference import IF_MATCH, described, documented, page_of, schema_of
from awareness.core.paging import page
from awareness.protocol.board import moves
from awareness.protocol.board.overview import BoardInput, BoardReply, read_board, stream_batch
from awareness.protocol.board.tasks import EntryReply, TaskReply, describe_entry, describe_task
from awareness.protocol.listing import ListInput
from awareness.protocol.waiting import hold_of, stream_part, stream_position
from awareness.workflows.forgetting import forget
from memories.events.filters import EventFilter
from squads.board import queries as board
from squads.board.watching import Watch

LAST_EVENT_ID = OpenApiParameter(
    "Last-Event-ID",
    int,
    OpenApiParameter.HEADER,
    description="Resume after this id; 0 replays all. Also `last_event_id` in the query.",
)


class StreamEvent(TypedDict, total=False):
    """One server-sent event. Its data is JSON: an entry of the task's history, with the task."""

    id: str
    event: Literal["task_created", "task_updated", "task_deleted", "resync"]
    data: str
    retry: int


class Tasks(Endpoint):
    @documented(
        "List tasks, the unfinished first",
        reply=BoardReply,
        parameters=[BoardInput],
        operation_id="tasks_list",
    )
    def get(self, request: Request, memory_id: str) -> Response:
        return Response(read_board(self.memory(), self.parameters()))

    @documented(
        "Create one task or several, all or none",
        request=moves.PostInput,
        reply=moves.PostedReply | moves.PostedListReply,
        statuses=[201],
    )
    def post(self, request: Request, memory_id: str) -> Response:
        return Response(moves.post_tasks(self.caller, self.memory(Right.WRITE), self.body()), 201)


class ClaimNext(Endpoint):
    @documented("Claim the next ready task", request=moves.ClaimInput, reply=moves.ClaimReply)
    def post(self, request: Request, memory_id: str) -> Response:
        memory, hold = self.memory(Right.WRITE), hold_of(request._request)
        return Response(moves.claim_next(self.caller, memory, self.body(), hold))


class OneTask(Endpoint):
    @documented("Read a task", reply=TaskReply)
    def get(self, request: Request, memory_id: str, task_id: str) -> Response:
        return Response(describe_task(board.get_task(self.memory(), task_id)))

    @documented(
        "Move, attest or edit a task",
        request=moves.UpdateInput,
        reply=moves.UpdatedReply | moves.ConflictReply,
        parameters=[IF_MATCH],
    )
    def patch(self, request: Request, memory_id: str, task_id: str) -> Response:
        memory = self.memory(Right.WRITE)
        return Response(moves.update_task(self.caller, memory, task_id, self.versioned_body()))

    @documented("Delete a task, its history and the memories made of it", reply=DeletedReply)
    def delete(self, request: Request, memory_id: str, task_id: str) -> Response:
        memory = self.memory(Right.DELETE)
        forget(self.caller, memory, EventFilter(ids=[str(board.find_task(memory, task_id).id)]))
        return Response(DeletedReply(id=task_id, deleted=True))


class TaskHistory(Endpoint):
    @documented(
        "List what has happened to a task, in order",
        reply=page_of(EntryReply, "history"),
        parameters=[ListInput],
    )
    def get(self, request: Request, memory_id: str, task_id: str) -> Response:
        memory = self.memory()
        entries = board.history(memory, board.get_task(memory, task_id))
        return paged("history", page(entries, self.query(ListInput).window), describe_entry)


class Stream(Endpoint):
    @described(
        "Follow the board: task_created, task_updated and task_deleted",
        {(200, "text/event-stream"): schema_of(StreamEvent)},
        parameters=[LAST_EVENT_ID],
    )
    def get(self, request: Request, memory_id: str) -> HttpResponse:
        memory = self.memory()
        text, position = stream_batch(memory, stream_position(request._request))
        return stream_part(request._request, text, Watch(memory.id, position))
