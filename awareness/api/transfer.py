"""Export and import."""

from typing import TypedDict

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import Endpoint
from awareness.api.reference import described, documented
from awareness.archive import commits, exchange
from awareness.archive.download import download
from awareness.archive.exchange import ImportInput, ImportReply, NotesInput, NotesReply
from awareness.protocol.fields import Input, Strings

_COMMITS_AT_ONCE = 1000


class CommitsInput(Input):
    external_ids = Strings(2 * _COMMITS_AT_ONCE)
    times = Strings(_COMMITS_AT_ONCE, help_text="When commits were written, in Unix time.")


class CommitsReply(TypedDict):
    commits: list[commits.HeldCommit]
    # Of the external ids.
    deleted: list[str]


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
        return Response(exchange.take_records(self.caller, memory, given))


class ImportedNotes(Endpoint):
    @documented(
        "List the cards of imported notes, as `awareness import` does to match them with files",
        reply=NotesReply,
        parameters=[NotesInput],
    )
    def get(self, request: Request, memory_id: str) -> Response:
        return Response(exchange.list_notes(self.memory(), self.query(NotesInput)))


class ImportedCommits(Endpoint):
    @documented(
        "Say which commits the memory has, as `awareness import --git` asks",
        request=CommitsInput,
        reply=CommitsReply,
    )
    def post(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), CommitsInput.parse(self.body())
        held = commits.held(memory, given.external_ids, given.times)
        missing = {*given.external_ids} - {each["external_id"] for each in held}
        return Response(CommitsReply(commits=held, deleted=commits.deleted(memory, [*missing])))
