"""A lead's decisions and comments, workers and their runs, and the account of a squad."""

from collections.abc import Callable

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import Endpoint, paged
from awareness.api.reference import Method, documented, page_of
from awareness.core.paging import page
from awareness.protocol.board import runs, squad
from awareness.protocol.board.squad import CommentInput, DecidedReply, DecisionInput
from awareness.protocol.board.tasks import CommentReply, describe_comment
from squads.board import leading, past, rows
from squads.board import queries as board
from squads.runs import account, reading, reporting, workers


def _decision(summary: str) -> Callable[[Method], Method]:
    return documented(summary, request=DecisionInput, reply=DecidedReply)


class _Lead(Endpoint):
    def carry_out(
        self, operation: leading.Operation, shape: type[DecisionInput | CommentInput]
    ) -> Response:
        memory, word = self.memory(Right.WRITE), shape.parse(self.body()).word()
        task = operation(self.caller, memory, self.kwargs["task_id"], word)
        return Response(squad.describe_decision(task, memory.redactions))


class Approve(_Lead):
    @_decision("Approve a task that is in review")
    def post(self, request: Request, memory_id: str, task_id: str) -> Response:
        return self.carry_out(leading.approve, DecisionInput)


class Reject(_Lead):
    @_decision("Send a task's work back, with the reason")
    def post(self, request: Request, memory_id: str, task_id: str) -> Response:
        return self.carry_out(leading.reject, DecisionInput)


class Cancel(_Lead):
    @_decision("Cancel an unfinished task, and end its lease")
    def post(self, request: Request, memory_id: str, task_id: str) -> Response:
        return self.carry_out(leading.cancel, DecisionInput)


class Retry(_Lead):
    @_decision("Open a failed or a blocked task again")
    def post(self, request: Request, memory_id: str, task_id: str) -> Response:
        return self.carry_out(leading.retry, DecisionInput)


class Comments(_Lead):
    @documented(
        "List a task's comments, oldest first",
        reply=page_of(CommentReply, "comments"),
        parameters=[squad.LongListInput],
    )
    def get(self, request: Request, memory_id: str, task_id: str) -> Response:
        memory = self.memory()
        comments = past.comments_on(memory, rows.find_task(memory, task_id))
        return paged(
            "comments", page(comments, self.query(squad.LongListInput).window), describe_comment
        )

    @documented(
        "Comment on a task, or answer its question", request=CommentInput, reply=DecidedReply
    )
    def post(self, request: Request, memory_id: str, task_id: str) -> Response:
        return self.carry_out(leading.comment, CommentInput)


class Runs(Endpoint):
    @documented(
        "List a task's runs, oldest first",
        reply=page_of(runs.RunReply, "runs"),
        parameters=[squad.LongListInput],
    )
    def get(self, request: Request, memory_id: str, task_id: str) -> Response:
        now = board.settle(memory := self.memory()).now
        task = rows.find_task(memory, task_id)
        found, total = page(reading.runs_of(memory, task), self.query(squad.LongListInput).window)
        timed = reading.timed(memory, task, [*found])
        return paged("runs", (timed, total), lambda each: runs.describe_run(each, now))

    @documented(
        "Report on a run, and learn whether its claim still holds",
        request=runs.RunInput,
        reply=runs.StandingReply,
    )
    def post(self, request: Request, memory_id: str, task_id: str) -> Response:
        memory, given = self.memory(Right.WRITE), runs.RunInput.parse(self.body())
        standing = reporting.report(
            self.caller, memory, task_id, given.claim_token, given.report(), given.origin()
        )
        return Response(runs.describe_standing(standing, memory.redactions))


class Logs(Endpoint):
    @documented("Read the logs of a task's runs", reply=runs.LogsReply, parameters=[runs.LogsInput])
    def get(self, request: Request, memory_id: str, task_id: str) -> Response:
        memory, given = self.memory(), self.query(runs.LogsInput)
        # The task first, so that a follower who is told that it has ended has the whole log.
        task = board.get_task(memory, task_id)
        part = reading.read_logs(memory, task, given.position(), claim=given.claim)
        return Response(runs.describe_logs(task, part))


class OneWorker(Endpoint):
    @documented("Say that a worker is alive", request=squad.WorkerInput, reply=squad.AliveReply)
    def put(self, request: Request, memory_id: str, worker_id: str) -> Response:
        memory, given = self.memory(Right.WRITE), squad.WorkerInput.parse(self.body())
        workers.note_alive(self.caller, memory, squad.parse_worker_id(worker_id), given.terms())
        return Response(squad.AliveReply(alive_seconds=workers.ALIVE_FOR.seconds))

    @documented("Say that a worker has stopped", reply=squad.AliveReply)
    def delete(self, request: Request, memory_id: str, worker_id: str) -> Response:
        memory = self.memory(Right.WRITE)
        workers.note_stopped(self.caller, memory, squad.parse_worker_id(worker_id))
        return Response(squad.AliveReply(alive_seconds=0))


class Account(Endpoint):
    @documented(
        "See who is alive, what needs a person, and what is stuck", reply=squad.AccountReply
    )
    def get(self, request: Request, memory_id: str) -> Response:
        return Response(squad.describe_account(account.account_of(self.memory())))
