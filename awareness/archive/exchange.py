"""What an importer asks of the server and is answered, by HTTP or from within the server."""

from typing import Any, NotRequired, TypedDict

from awareness.accounts.callers import Caller
from awareness.archive import intake, layout, notes
from awareness.core import limits
from awareness.core.errors import Invalid, Refusal, TooLarge
from awareness.core.ids import parse_id
from awareness.protocol.fields import Choice, Events, Flag, Input, Strings
from awareness.protocol.listing import ListInput
from memories import personal
from memories.models import Card, Event, Memory

_NOTES_WITH_TEXT = 20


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


def take_records(caller: Caller, memory: Memory, given: ImportInput) -> ImportReply:
    if len(given.records) > limits.INSIGHTS_PER_REQUEST:
        raise TooLarge(f"records: more than {limits.INSIGHTS_PER_REQUEST}. Send fewer at once.")
    if given.is_personal:
        memory = personal.open_own(caller)
    taken = intake.take_in(caller, memory, given.type, given.records, dry_run=given.dry_run)
    return ImportReply(results=[*map(_describe, taken.results)], redactions=dict(taken.redactions))


def keep_known_files(memory: Memory, given: ImportInput) -> None:
    """For uploaded turns, whose files were named without the project's repository to go by."""
    turns: list[Any] = given.records if given.type == "turn" else []
    ids = [each["external_id"] for each in turns if "files" in each]
    stored = memory.rows(Event).exclude(external_id="").filter(external_id__in=ids)
    placed = set(stored.exclude(files=[]).values_list("external_id", flat=True))
    for turn in turns:
        if turn["external_id"] in placed:
            turn.pop("files", None)


def list_notes(memory: Memory, given: NotesInput) -> NotesReply:
    found = notes.cards_of_notes(memory)
    if given.ids:
        found = found.filter(id__in=map(parse_id, given.ids))
    cards = list((found if given.ids else found.defer("summary"))[given.window])
    texts = notes.digests_of_texts(memory, cards)
    described = [_describe_note(x, texts[x.id], with_text=bool(given.ids)) for x in cards]
    return NotesReply(cards=described, redacts_secrets=memory.redact_secrets)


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
