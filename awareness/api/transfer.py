"""Export and import."""

from typing import NotRequired, TypedDict

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import Endpoint
from awareness.api.reference import described, documented
from awareness.archive import intake
from awareness.archive.download import download
from awareness.core import limits
from awareness.core.errors import Refusal, TooLarge
from awareness.protocol.fields import Choice, Events, Flag, Input


class ImportInput(Input):
    type = Choice(
        [*intake.READERS], help_text="Those that start with archived_ are an export's rows."
    )
    records = Events()
    dry_run = Flag(default=False)


class ResultReply(TypedDict):
    # added, updated, known, deleted or skipped.
    outcome: str
    reason: NotRequired[str]
    # Of the event that holds a turn.
    id: NotRequired[str]
    session_id: NotRequired[str]


class ImportReply(TypedDict):
    results: list[ResultReply]
    redactions: dict[str, int]


class Export(Endpoint):
    @described(
        "Download all that the memory holds, as a ZIP",
        {(200, "application/zip"): OpenApiTypes.BINARY},
    )
    def post(self, request: Request, memory_id: str) -> StreamingHttpResponse:
        return download(request._request, self.caller, self.memory())


class Import(Endpoint):
    @documented(
        "Add records that are new, as `awareness import` does",
        request=ImportInput,
        reply=ImportReply,
    )
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(Right.WRITE), ImportInput.parse(self.body())
        if len(given.records) > limits.INSIGHTS_PER_REQUEST:
            raise TooLarge(f"records: more than {limits.INSIGHTS_PER_REQUEST}. Send fewer at once.")
        taken = intake.take_in(
            self.caller, memory, given.type, given.records, dry_run=given.dry_run
        )
        results = [_describe(each) for each in taken.results]
        return Response(ImportReply(results=results, redactions=dict(taken.redactions)))


def _describe(result: intake.Result) -> ResultReply:
    if isinstance(result, Refusal):
        return ResultReply(outcome="skipped", reason=result.message)
    if isinstance(result, intake.Placed):
        turn = result.turn
        held = ResultReply(outcome=result.outcome, id=turn.id, session_id=turn.session_id)
        return held if turn.id else ResultReply(outcome=result.outcome)
    return ResultReply(outcome=result)
