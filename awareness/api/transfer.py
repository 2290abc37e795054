"""Export and import."""

from typing import Any, NotRequired, TypedDict

from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import Endpoint
from awareness.api.reference import described, documented
from awareness.archive import commits, intake, layout, notes
from awareness.archive.download import download
from awareness.core import limits
from awareness.core.errors import Invalid, Refusal, TooLarge
from awareness.core.ids import parse_id
from awareness.protocol.fields import Choice, Events, Flag, Input, Strings
from awareness.protocol.listing import ListInput
from memories import personal
from memories.models import Card

_NOTES_WITH_TEXT = 20
_COMMITS_AT_ONCE = 1000


class ImportInput(Input):
    type = Choice(
        [*intake.READERS], help_text="Those that start with archived_ are an export's rows."
    )
    records = Events()
    dry_run = Flag(default=False)

    @property
    def is_personal(self) -> bool:
        """Whether these are rows of a personal memory's export, which no project may get."""
        rows = self.records if self.type.startswith("archived_") else []
        marked = [isinstance(each, dict) and each.get(layout.PERSONAL) is True for each in rows]
        if any(marked) and not all(marked):
            raise Invalid("records: some are personal and some are not. Import each export alone.")
        return any(marked)


class ResultReply(TypedDict):
    # added, updated, retired, known, deleted or skipped.
    outcome: str
    reason: NotRequired[str]
    # Of the event that holds a turn.
    id: NotRequired[str]
    session_id: NotRequired[str]


class ImportReply(TypedDict):
    results: list[ResultReply]
    redactions: dict[str, int]


class NotesInput(ListInput):
    ids = Strings(_NOTES_WITH_TEXT, help_text="Only these cards, with their texts.")


class NoteReply(TypedDict):
    id: str
    external_id: str
    key: str
    live: bool
    files: list[str]
    created_at: str
    # What `awareness import` last sent of its file.
    trail: dict[str, Any]
    # Of a card with no trail: how the SHA-256 of each text that it has had begins.
    texts: list[str]
    summary: NotRequired[str]


class NotesReply(TypedDict):
    cards: list[NoteReply]
    redacts_secrets: bool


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
        if len(given.records) > limits.INSIGHTS_PER_REQUEST:
            raise TooLarge(f"records: more than {limits.INSIGHTS_PER_REQUEST}. Send fewer at once.")
        if given.is_personal:
            memory = personal.open_own(self.caller)
        taken = intake.take_in(
            self.caller, memory, given.type, given.records, dry_run=given.dry_run
        )
        results = [_describe(each) for each in taken.results]
        return Response(ImportReply(results=results, redactions=dict(taken.redactions)))


class ImportedNotes(Endpoint):
    @documented(
        "List the cards of imported notes, as `awareness import` does to match them with files",
        reply=NotesReply,
        parameters=[NotesInput],
    )
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(NotesInput)
        found = notes.cards_of_notes(memory)
        if given.ids:
            found = found.filter(id__in=map(parse_id, given.ids))
        cards = list((found if given.ids else found.defer("summary"))[given.window])
        texts = notes.digests_of_texts(memory, cards)
        described = [_describe_note(x, texts[x.id], with_text=bool(given.ids)) for x in cards]
        return Response(NotesReply(cards=described, redacts_secrets=memory.redact_secrets))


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


def _describe_note(card: Card, texts: list[str], *, with_text: bool) -> NoteReply:
    reply = NoteReply(
        id=str(card.id),
        external_id=card.external_id,
        key=card.key,
        live=card.live,
        files=card.details.get("files", []),
        created_at=card.created_at.isoformat(),
        trail=notes.trail_of(card),
        texts=texts,
    )
    return {**reply, "summary": card.summary} if with_text else reply


def _describe(result: intake.Result) -> ResultReply:
    if isinstance(result, Refusal):
        return ResultReply(outcome="skipped", reason=result.message)
    if isinstance(result, intake.Placed):
        turn = result.turn
        held = ResultReply(outcome=result.outcome, id=turn.id, session_id=turn.session_id)
        return held if turn.id else ResultReply(outcome=result.outcome)
    return ResultReply(outcome=result)
