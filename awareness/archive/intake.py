"""Take in a batch of records. Each has its own outcome, and a bad one costs no other."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.db import DataError, IntegrityError, transaction

from awareness.accounts.callers import Caller
from awareness.archive import commits, notes, restore, rows
from awareness.archive.outcomes import Outcome
from awareness.archive.tables import TABLES, Row
from awareness.core.errors import Invalid, Refusal
from awareness.protocol.board.schedules import parse_schedule
from awareness.protocol.events.new_events import parse_event
from awareness.protocol.events.turns import parse_checkpoint, parse_turn
from awareness.protocol.knowledge.cards import parse_card, parse_origin
from awareness.workflows import checkpoints
from awareness.workflows.turns import NewTurn, Settled, record_turns
from billing.quotas import OverLimit
from memories.events import amending, recording
from memories.events.recording import NewEvent, record_events
from memories.knowledge import card_queries, card_sources, cards
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Memory, Tombstone
from squads.models import Schedule
from squads.schedules import catalog as schedules


@dataclass(frozen=True)
class Placed:
    outcome: Outcome
    turn: Settled


Result = Outcome | Placed | Refusal
_OF_EVENT: dict[str, Outcome] = {
    recording.Outcome.WRITTEN: Outcome.ADDED,
    recording.Outcome.DUPLICATE: Outcome.KNOWN,
    recording.Outcome.DELETED: Outcome.DELETED,
}


@dataclass(frozen=True)
class Taken:
    results: list[Result]
    redactions: Counter[str]


@transaction.atomic
def take_in(
    caller: Caller, memory: Memory, kind: str, records: list[Any], *, dry_run: bool
) -> Taken:
    """A dry run does all of it, and then takes it back."""
    writer = KnowledgeWriter(caller, memory)
    results = READERS[kind](writer, records)
    transaction.set_rollback(dry_run)
    if dry_run:
        # The batch that had its entities has been taken back already.
        results = [Outcome.ADDED if isinstance(x, restore.NoSuchEnd) else x for x in results]
    return Taken(results, writer.memory.redactions)


def _attempt(step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except OverLimit:
        raise
    except Refusal as refusal:
        return refusal


def _singly(
    step: Callable[[KnowledgeWriter, Any], Outcome], writer: KnowledgeWriter, records: list[Any]
) -> list[Result]:
    def alone(record: Any) -> Outcome:
        try:
            with transaction.atomic():
                return step(writer, record)
        except (IntegrityError, DataError):
            raise Invalid(
                "It clashes with another row, or has a value that cannot be stored."
            ) from None

    return [x if isinstance(x, Refusal | Outcome) else _attempt(alone, x) for x in records]


def _store_events(writer: KnowledgeWriter, parsed: list[NewEvent | Result]) -> list[Result]:
    new = [each for each in parsed if isinstance(each, NewEvent)]
    receipt = record_events(writer.caller, writer.memory, new, collapse=False)
    outcomes = iter(receipt.outcomes)
    return [_OF_EVENT[next(outcomes)] if isinstance(each, NewEvent) else each for each in parsed]


def _events(writer: KnowledgeWriter, records: list[Any]) -> list[Result]:
    parsed = [_attempt(parse_event, each) for each in records]
    results = _store_events(writer, parsed)
    # The last answer of a transcript may have been under way when it was first imported.
    known = [x for x, y in zip(parsed, results, strict=True) if y == Outcome.KNOWN]
    grown = amending.lengthen_events(writer.memory, known)
    return [
        Outcome.UPDATED if y == Outcome.KNOWN and (x.user_id, x.external_id) in grown else y
        for x, y in zip(parsed, results, strict=True)
    ]


def _turns(writer: KnowledgeWriter, records: list[Any]) -> list[Result]:
    parsed = [_attempt(parse_turn, each) for each in records]
    settled = iter(record_turns(writer, [each for each in parsed if isinstance(each, NewTurn)]))

    def placed(turn: Settled) -> Placed:
        return Placed(Outcome.UPDATED if turn.grew else _OF_EVENT[turn.outcome], turn)

    return [placed(next(settled)) if isinstance(each, NewTurn) else each for each in parsed]


def _commits(writer: KnowledgeWriter, records: list[Any]) -> list[Result]:
    parsed = [_attempt(commits.parse_commit, each) for each in records]
    placed = (x if isinstance(x, Refusal) else commits.rewrite(writer, x) for x in parsed)
    return _store_events(writer, list(placed))


def _checkpoint(writer: KnowledgeWriter, record: Any) -> Outcome:
    event = checkpoints.as_event(writer.memory, *parse_checkpoint(record))
    (outcome,) = _store_events(writer, [event or Outcome.KNOWN])
    assert isinstance(outcome, Outcome)
    return outcome


def _card(writer: KnowledgeWriter, record: Any) -> Outcome:
    """Sent again with other words, it becomes the next version of its card."""
    draft, every = parse_card(record), card_queries.all_cards(writer.memory)
    if not draft.external_id:
        raise Invalid("external_id: required, so that a second import can tell it again.")
    origin = parse_origin(record)
    named = every.filter(external_id=draft.external_id, user_id__in=[origin.user_id, ""])
    keyed = every.filter(key=draft.key, user_id=origin.user_id, live=True).exclude(key="")
    if (card := named.order_by("-user_id").first() or keyed.first()) is None:
        if cards.was_deleted(writer.memory, draft.external_id, origin.user_id):
            return Outcome.DELETED
        cards.save_card(writer, draft, origin)
        return Outcome.ADDED
    # So that it is not imported anew once it has been deleted.
    every.filter(id=card.id, external_id="").update(external_id=draft.external_id)
    words = writer.memory.redactor().text(draft.summary or "")
    if not (card.live and card.key) or card_queries.history(card).filter(summary=words).exists():
        return Outcome.KNOWN
    if card_sources.was_in_deleted_version(writer.memory, card, words):
        return Outcome.DELETED
    newer = replace(draft, external_id="", key=card.key, pinned=draft.pinned or None)
    cards.save_card(writer, newer, replace(origin, user_id=card.user_id))
    return Outcome.UPDATED


def _schedule(writer: KnowledgeWriter, record: Any) -> Outcome:
    name, fields, _, origin = parse_schedule(record)
    name = schedules.stored_name(writer.memory, name)
    if schedules.all_schedules(writer.memory).filter(name=name).exists():
        return Outcome.KNOWN
    if schedules.was_deleted(writer.memory, name):
        return Outcome.DELETED
    schedules.apply(writer, Schedule(**writer.stamp(origin), name=name), fields | {"paused": True})
    return Outcome.ADDED


def _archived(kind: str, writer: KnowledgeWriter, records: list[Any]) -> list[Result]:
    memory, table = writer.memory, TABLES[kind]
    read = [_attempt(rows.checked, table, each) for each in records]
    good = rows.localised(memory, table, [each for each in read if isinstance(each, dict)])
    here = rows.present(memory, (row.get("id") for row in good), [table.model])
    graves = rows.present(
        memory, (row.get(x) for row in good for x in ("id", "source_event_id")), [Tombstone]
    )

    def unless_seen(row: Row) -> Row | Outcome:
        if row.get("id") in here:
            return Outcome.KNOWN
        here.update(filter(None, [row.get("id")]))
        return Outcome.DELETED if graves & {row.get("id"), row.get("source_event_id")} else row

    local = map(unless_seen, good)
    fresh = [next(local) if isinstance(each, dict) else each for each in read]
    if kind == "event":
        return _store_events(writer, [NewEvent(**x) if isinstance(x, dict) else x for x in fresh])
    return _singly(partial(_restored, restore.RESTORERS[kind]), writer, fresh)


def _restored(
    step: Callable[[KnowledgeWriter, Any], bool], writer: KnowledgeWriter, row: Any
) -> Outcome:
    return Outcome.ADDED if step(writer, row) else Outcome.KNOWN


def _history(writer: KnowledgeWriter, record: Any) -> Outcome:
    return _restored(restore.more_history, writer, rows.history_part(writer.memory, record))


READERS: dict[str, Callable[[KnowledgeWriter, list[Any]], list[Result]]] = {
    "event": _events,
    "turn": _turns,
    "checkpoint": partial(_singly, _checkpoint),
    "card": partial(_singly, _card),
    "note": partial(_singly, notes.take_note),
    "commit": _commits,
    "revert": partial(_singly, commits.note_revert),
    "schedule": partial(_singly, _schedule),
    "archived_memory": partial(_singly, partial(_restored, restore.settings)),
    **{f"archived_{kind}": partial(_archived, kind) for kind in TABLES},
    "archived_history": partial(_singly, _history),
}
