"""Tasks."""

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import Endpoint, documented, page_of, paged
from awareness.protocol.lookups import TaskListInput, list_tasks
from awareness.protocol.tasks import ConflictReply, MoveInput, TaskReply, describe_task, move_task
from squads import board


class Tasks(Endpoint):
    @documented(
        "List tasks, the unfinished first",
        reply=page_of(TaskReply, "action_items"),
        parameters=[TaskListInput],
        operation_id="tasks_list",
    )
    def get(self, request: Request, memory_id: str) -> Response:
        return paged("action_items", list_tasks(self.memory(), self.parameters()))


class OneTask(Endpoint):
    @documented("Read a task", reply=TaskReply)
    def get(self, request: Request, memory_id: str, task_id: str) -> Response:
        return Response(describe_task(board.get_task(self.memory(), task_id)))

    @documented("Change a task's status", request=MoveInput, reply=TaskReply | ConflictReply)
    def patch(self, request: Request, memory_id: str, task_id: str) -> Response:
        return Response(move_task(self.caller, self.memory(Right.WRITE), task_id, self.body()))
