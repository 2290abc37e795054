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
from awareness.protocol.board import moves, overview, posting
from awareness.protocol.board.overview import BoardInput, BoardReply
from awareness.protocol.board.tasks import EntryReply, TaskReply, describe_entry, describe_task
from awareness.protocol.listing import ListInput
from awareness.protocol.waiting import hold_of, stream_part, stream_position
from awareness.workflows.board import claim_next, delete_task, post_tasks, undoing, update_task
from memories.models import Memory
from squads.board import queries as board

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


def read_board(memory: Memory, parameters: object) -> BoardReply:
    given = BoardInput.parse(parameters)
    return overview.describe_page(board.read_page(memory, given.selection()), given)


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
        request=posting.PostInput,
        reply=posting.PostedReply | posting.PostedListReply,
        statuses=[201],
    )
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(Right.WRITE), posting.PostInput.parse(self.body())
        outcome = post_tasks(self.caller, memory, given.new_tasks())
        return Response(posting.describe_posting(outcome, given), 201)


class ClaimNext(Endpoint):
    @documented("Claim the next ready task", request=moves.ClaimInput, reply=moves.ClaimReply)
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(Right.WRITE), moves.ClaimInput.parse(self.body())
        outcome = claim_next(self.caller, memory, given.next_task())
        hold = hold_of(request._request)
        hold.undo += undoing(self.caller, memory, outcome)
        return Response(moves.describe_claim(outcome, given, hold))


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
        memory, given = self.memory(Right.WRITE), moves.UpdateInput.parse(self.versioned_body())
        outcome = update_task(self.caller, memory, task_id, given.update())
        hold_of(request._request).undo += undoing(self.caller, memory, outcome)
        return Response(moves.describe_update(outcome, given))

    @documented("Delete a task, its history and the memories made of it", reply=DeletedReply)
    def delete(self, request: Request, memory_id: str, task_id: str) -> Response:
        delete_task(self.caller, self.memory(Right.DELETE), task_id)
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
        memory, after = self.memory(), overview.parse_event_id(stream_position(request._request))
        part = board.read_log(memory, after)
        return stream_part(request._request, overview.as_events(part, after), part.watch)
