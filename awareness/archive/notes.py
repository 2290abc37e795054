"""Keep a card in step with a note's file. The client, which sees the files, says which is whose."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db.models import Func, Q, QuerySet

from awareness.archive.outcomes import Outcome
from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.core.ids import digest, parse_id
from awareness.protocol.fields import Flag, Identifier, Object, Strings, Text, Time
from awareness.protocol.knowledge.cards import CardInput
from memories.knowledge import card_queries, cards, note_files
from memories.knowledge.cards import Draft
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.models import Card, CardVersion, Kind, Memory

_TRAIL_BYTES = 2**16
_TEXT_DIGEST = "left(encode(sha256(convert_to(%(expressions)s, 'UTF8')), 'hex'), 16)"
# What a file says of its card. Each is changed only when the file changes it.
_IN_VERSIONS = ("title", "summary", "category", "tags", "metadata")
_FROM_FILE = (*_IN_VERSIONS, "status", "pinned")
_OWN_METADATA = ("note", "aliases", "status")


class NoteInput(CardInput):
    """With no summary, it says only where the file is now, or that it is gone."""

    card_id = Text()
    trail = Object(_TRAIL_BYTES)
    is_gone = Flag(default=False)
    is_matched_by_text = Flag(default=False)
    # Another file of this import has the same text.
    is_copy = Flag(default=False)
    modified_at = Time()
    links = Strings(limits.INSIGHTS_PER_REQUEST)
    # External ids: those that version 0.1.0 may have given it, and its successor's.
    former_ids = Strings(limits.TAGS)
    superseded_by = Identifier()


def cards_of_notes(memory: Memory) -> QuerySet[Card]:
    """With those of version 0.1.0, which have no trail."""
    first = Q(external_id__startswith="import:", external_id__contains="/", kind=Kind.CARD)
    return card_queries.all_cards(memory).filter(~Q(note_file={}) | first).order_by("id")


def trail_of(card: Card) -> dict[str, Any]:
    return trail if isinstance(trail := card.note_file.get("trail"), dict) else {}


def digests_of_texts(memory: Memory, of: Sequence[Card]) -> dict[UUID, list[str]]:
    """For those that no file has been matched with. The current one comes last."""
    unmatched = [card for card in of if not trail_of(card).get("addresses")]
    versions = (
        memory.rows(CardVersion).filter(card__in=unmatched).order_by("effective_at", "number")
    )
    found: dict[UUID, list[str]] = defaultdict(list)
    for card, text in versions.values_list("card", Func("summary", template=_TEXT_DIGEST)):
        found[card] = [*(each for each in found[card] if each != text), text]
    return found


def take_note(writer: KnowledgeWriter, record: Any) -> Outcome:
    given, memory = NoteInput.parse(record), writer.memory
    if not given.card_id:
        return _add(writer, given)
    card = card_queries.all_cards(memory).filter(id=parse_id(given.card_id)).first()
    if card is None:
        return Outcome.DELETED
    if given.is_gone:
        return _retire(writer, card, given)
    # A file whose own card was deleted must not come in as an edit of another.
    is_in_doubt = given.is_matched_by_text and given.summary
    if is_in_doubt and note_files.is_barred(memory, given.trail, beside=card):
        return Outcome.DELETED
    return _update(writer, card, given)


def _add(writer: KnowledgeWriter, given: NoteInput) -> Outcome:
    memory, origin = writer.memory, given.origin()
    if not (given.external_id and given.summary and given.key):
        raise Invalid("external_id, key, summary: required for a note that has no card_id.")
    every = card_queries.all_cards(memory).filter(user_id=origin.user_id)
    if every.exclude(external_id="").filter(external_id=given.external_id).exists():
        return Outcome.KNOWN
    names = [given.external_id, *given.former_ids]
    if note_files.is_barred(memory, given.trail, names, origin.user_id):
        # So that it stays out when it is renamed or edited again.
        if not given.is_copy:
            note_files.bar(memory, given.trail)
        return Outcome.DELETED
    holder = every.exclude(key="").filter(key=given.key, live=True).first()
    if holder and holder.kind == Kind.CARD and not (holder.note_file or holder.external_id):
        # Someone wrote this page before it had a file.
        holder.external_id = given.external_id
        holder.save(update_fields=["external_id"])
        return _update(writer, holder, given)
    if holder:
        _give_back(writer, holder, given)
    key = _free_key(memory, given.key, origin.user_id, given.external_id)
    card, _ = cards.save_card(writer, replace(given.draft(), key=key), origin)
    _settle(writer, card, given, _digests(memory, given))
    return Outcome.ADDED


def _update(writer: KnowledgeWriter, card: Card, given: NoteInput) -> Outcome:
    memory, before = writer.memory, _state(card)
    said = _digests(memory, given) if given.summary else card.note_file.get("said", {})
    changes = _changes(memory, card, given, said) if given.summary else {}
    origin, time = Origin(user_id=card.user_id), given.effective_at
    if "summary" in changes and _is_overtaken(card, given):
        words = {name: changes.pop(name) for name in _IN_VERSIONS if name in changes}
        earlier = min(filter(None, (time, given.modified_at)))
        cards.save_card(writer, Draft(key=card.key, effective_at=earlier, **words), origin)
        card.refresh_from_db()
    if given.summary and card.note_file.get("is_retired") and not card.live:
        changes["status"] = given.status or Card.Status.ACTIVE
    if given.sent("files") and given.files != card.details.get("files"):
        changes["details"] = {"files": given.files}
    if changes or given.key or (time and "date" in said and time > card.effective_at):
        key = _free_key(memory, given.key or card.key, card.user_id, card.id)
        is_dated = "summary" in changes or "date" in said
        since = time if is_dated and time and time >= card.effective_at else None
        draft = Draft(updates=str(card.id), key=key, effective_at=since, title=card.title)
        card, _ = cards.save_card(writer, replace(draft, **changes), origin)
    _settle(writer, card, given, said)
    return Outcome.KNOWN if _state(card) == before else Outcome.UPDATED


def _retire(writer: KnowledgeWriter, card: Card, given: NoteInput) -> Outcome:
    was_live = card.live
    note_files.unlink(writer.memory, [card])
    trail = writer.memory.redactor().json(given.trail)
    card.note_file |= {"trail": trail, "is_retired": was_live, "links": []}
    if was_live:
        cards.archive(writer, card, {})
    else:
        card.save(update_fields=["note_file"])
    return Outcome.RETIRED if was_live else Outcome.KNOWN


def _settle(writer: KnowledgeWriter, card: Card, given: NoteInput, said: dict[str, str]) -> None:
    """Keep what the file said, and set what it points to."""
    memory, kept = writer.memory, card.note_file
    if given.summary:
        links = given.links if card.live else []
        kept = {"said": said, "links": note_files.link(writer, card, links)}
    card.note_file = kept | {"trail": memory.redactor().json(given.trail)}
    card.save(update_fields=["note_file"])
    if given.superseded_by and card.status == Card.Status.SUPERSEDED:
        current = card_queries.current_cards(memory).exclude(external_id="")
        successor = current.filter(external_id=given.superseded_by).first()
        if successor and successor.id != card.superseded_by_id:
            cards.supersede(writer.caller, memory, card.id, successor.id)


def _digests(memory: Memory, given: NoteInput) -> dict[str, str]:
    redactor = memory.redactor()
    said = {name: _digest(redactor.json(getattr(given, name))) for name in _FROM_FILE}
    # Without a date of its own, a note has its file's, which changes with every checkout.
    times = given.effective_at, given.modified_at
    is_dated = times[0] and times[1] and abs(times[0] - times[1]).total_seconds() > 0.001
    return said | ({"date": _digest(given.effective_at)} if is_dated else {})


def _digest(value: object) -> str:
    return digest(value)[:16]


def _changes(memory: Memory, card: Card, given: NoteInput, said: dict[str, str]) -> dict[str, Any]:
    """What the file has changed, so that the rest keeps the edits that were made here."""
    if isinstance(before := card.note_file.get("said"), dict):
        names = [name for name in _FROM_FILE if said[name] != before.get(name)]
    else:
        history, redactor = card_queries.history(card), memory.redactor()
        values = {name: redactor.json(getattr(given, name)) for name in _IN_VERSIONS}
        names = [x for x, y in values.items() if y and not history.filter(**{x: y}).exists()]
        names += ["pinned"] if given.pinned else []
        names += ["status"] if card.live and given.status in Card.RETIRED else []
    changes = {name: getattr(given, name) for name in names if getattr(given, name) is not None}
    if "metadata" in changes:
        others = {x: y for x, y in card.metadata.items() if x not in _OWN_METADATA}
        changes["metadata"] = others | changes["metadata"]
    return changes


def _is_overtaken(card: Card, given: NoteInput) -> bool:
    """Whether the card was reworded here after the file was last saved."""
    said = card.note_file.get("said")
    is_reworded = not isinstance(said, dict) or said.get("summary") != _digest(card.summary)
    is_later = given.modified_at and given.modified_at < card.effective_at
    is_by_its_date = given.effective_at and given.effective_at >= card.effective_at
    return bool(card.live and card.key and is_reworded and is_later and not is_by_its_date)


def _give_back(writer: KnowledgeWriter, holder: Card, given: NoteInput) -> None:
    """Version 0.1.0 let two files share a card. If it has this one's text, restore its own."""
    said = holder.note_file.get("said")
    if not isinstance(said, dict) or holder.summary != writer.memory.redactor().json(given.summary):
        return
    versions = card_queries.history(holder).iterator(20)
    own = next((each for each in versions if _digest(each.summary) == said.get("summary")), None)
    if own and own.summary != holder.summary:
        words = Draft(updates=str(holder.id), title=own.title, summary=own.summary, tags=own.tags)
        cards.save_card(writer, words, Origin(user_id=holder.user_id))


def _free_key(memory: Memory, key: str, user_id: str, own: object) -> str:
    """`own` is the card's id, or for a new one its external id."""
    holder = cards.holder_of_key(memory, Card(key=key, user_id=user_id))
    return f"{key[:240]}-{digest(own)[:8]}" if holder and holder.id != own else key


def _state(card: Card) -> tuple[object, ...]:
    return card.version, card.status, card.pinned, card.key
