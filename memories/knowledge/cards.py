"""Change cards. Only an id, a key or an exact repeat ever replaces one."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Conflict, Invalid
from awareness.core.ids import digest_id, new_id
from awareness.core.text import clip
from memories.events.deletion import erase
from memories.knowledge import (
    card_messages,
    card_queries,
    citations,
    mirror,
    note_files,
    outdating,
    salience,
)
from memories.knowledge.card_sources import (
    SAID,
    STANDING,
    WORDS,
    agreed,
    bar_resending,
    differences,
    is_barred,
    note_repeat,
    note_standing,
    said_by,
    sent_before,
)
from memories.knowledge.origin import NOBODY, KnowledgeWriter, Origin
from memories.lineage.contributions import origin_of
from memories.models import Card, CardVersion, Kind, Memory, Review
from memories.models.events import PAGE

# A card that gives itself less than this for novelty or durability is dropped.
LEAST_SELF_SCORE = 0.4
DROPPED_KEPT_FOR = timedelta(days=30)
TITLE_FROM_CHARS = 80


@dataclass(frozen=True)
class Draft:
    """A new card, or a change to one. What is None stays as it is."""

    kind: str = Kind.CARD
    title: str | None = None
    summary: str | None = None
    category: str | None = None
    tags: Sequence[str] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] | None = None
    effective_at: datetime | None = None
    status: str | None = None
    pinned: bool | None = None
    expires_at: datetime | None = None
    never_expires: bool = False
    key: str = ""
    external_id: str = ""
    # The id of the card that this changes, and the version of it that the writer saw.
    updates: str = ""
    version: int | None = None
    # The id of a card that this one retires.
    supersedes: str = ""


class Outcome(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    # Older than what its key already says, so it went into the history only.
    BACKDATED = "backdated"
    DUPLICATE = "duplicate"
    DROPPED = "dropped"


def save_card(writer: KnowledgeWriter, draft: Draft, origin: Origin) -> tuple[Card, Outcome]:
    """Raises, before it changes anything, if the draft cannot be taken."""
    memory = writer.memory
    retiring = card_queries.get_card(memory, draft.supersedes) if draft.supersedes else None
    if draft.updates:
        card, outcome = _edit(writer, card_queries.get_card(memory, draft.updates), draft, origin)
    else:
        card, outcome = _add(writer, draft, origin)
    if retiring and retiring != card and card.live:
        if draft.pinned is None:
            _hand_on_pin(writer, retiring, card, origin)
        _retire(writer, retiring, card, origin)
    return card, outcome


@transaction.atomic
def supersede(
    caller: Caller, memory: Memory, card_id: object, by: object = None, origin: Origin = NOBODY
) -> Card:
    writer = KnowledgeWriter(caller, memory)
    card, successor = (
        card_queries.get_card(memory, card_id),
        card_queries.get_card(memory, by) if by else None,
    )
    if successor and (successor == card or not successor.live):
        raise Invalid(
            "superseded_by: must be another card, and a current one.",
            plainly="Only another card that still holds can take its place.",
        )
    if successor:
        _hand_on_pin(writer, card, successor, origin)
    return _retire(writer, card, successor, origin)


@transaction.atomic
def restore(caller: Caller, memory: Memory, card_id: object, origin: Origin = NOBODY) -> Card:
    """Bring back a card that was dropped, retired or has just expired."""
    writer, card = KnowledgeWriter(caller, memory), card_queries.get_card(memory, card_id)
    if card.status == Card.Status.DROPPED and (holder := holder_of_key(writer.memory, card)):
        # Had it not been dropped, it would have been a version of that card.
        _add_version(writer, holder, said_by(card), origin_of(card), card.effective_at)
        card_messages.tell_of_deletion(memory, [card])
        erase(memory, Card, [card.id])
        return publish(writer.memory, holder)
    draft = Draft(status=Card.Status.ACTIVE, never_expires=card.has_expired)
    return _edit(writer, card, draft, origin)[0]


def archive(writer: KnowledgeWriter, card: Card, details: dict[str, Any]) -> None:
    """It makes no version, and so no write that a plan could refuse."""
    before = STANDING.read(card)
    card.status, card.details = Card.Status.ARCHIVED, card.details | writer.memory.redact(details)
    note_standing(writer, card, before, NOBODY)
    publish(writer.memory, card)


def put_back(writer: KnowledgeWriter, card: Card, versions: Sequence[CardVersion]) -> None:
    """From an archive. A card that has its key here by now stays the current one."""
    card.live, card.fingerprint = card.status not in Card.RETIRED, fingerprint_of(card)
    if card.live and (holder := holder_of_key(writer.memory, card)):
        card.live, card.status, card.superseded_by = False, Card.Status.SUPERSEDED, holder
    salience.estimate(card)
    writer.charge(len(versions))
    card.save(force_insert=True)
    card.home.rows(CardVersion).bulk_create(versions)
    if len(versions) > 1 or not card.live:
        outdating.mark_sources_of(writer.memory, card)
    mirror.show_card(writer.memory, card)


def copy_for(writer: KnowledgeWriter, shared: Card, user_id: str) -> Card:
    """With its history, so that the copy's words still go with their sources."""
    card = copy(shared)
    card.id, card.user_id, card.external_id, card._state.adding = new_id(), user_id, "", True
    card.note_file = {}
    versions = list(card_queries.history(shared))
    for version in versions:
        version.id, version.card_id, version.user_id = new_id(), card.id, version.user_id or user_id
    put_back(writer, card, versions)
    card_messages.tell_of_creation(writer.memory, card)
    return card


def was_deleted(memory: Memory, external_id: str, user_id: str = "") -> bool:
    return is_barred(memory, Card(memory_id=memory.id, external_id=external_id, user_id=user_id))


def delete_cards(memory: Memory, cards: Sequence[Card]) -> None:
    """With their history and reviews. Hold the memory's lock."""
    if not cards:
        return
    ids = [card.id for card in cards]
    mirror.hide(memory, ids)
    bar_resending(memory, cards)
    note_files.forget(memory, cards)
    sources = outdating.events_of(memory, ids)
    card_messages.tell_of_deletion(memory, cards)
    erase(memory, Card, ids)
    outdating.mark(memory, sources)


def _add(writer: KnowledgeWriter, draft: Draft, origin: Origin) -> tuple[Card, Outcome]:
    memory, cards = writer.memory, card_queries.all_cards(writer.memory)
    card = Card(**writer.stamp(origin), kind=draft.kind, key=draft.key, category="key_point")
    card.key, card.external_id = map(memory.redact_name, (draft.key, draft.external_id))
    card.details = {"level": "medium"} if card.kind == Kind.RISK else {}
    changes = _changes(writer, draft)
    said = _merge(card, changes)
    supplied_time = draft.effective_at or origin.long_ago
    if earlier := sent_before(memory, card, said):
        is_the_same = all(said[name] == getattr(earlier, name) for name in WORDS)
        if is_the_same and origin_of(earlier) != origin_of(card):
            note_repeat(writer, earlier, agreed(earlier, said), origin)
            outdating.mark_sources_of(memory, earlier)
        dropped = earlier.status == Card.Status.DROPPED
        return earlier, Outcome.DROPPED if dropped else Outcome.DUPLICATE
    if _scores_itself_too_low(draft.details):
        card.status, outcome = Card.Status.DROPPED, Outcome.DROPPED
    elif draft.status not in Card.RETIRED and (holder := holder_of_key(memory, card)):
        if holder.kind != card.kind:
            raise Conflict(
                f"key: a {holder.kind} has it, which a {card.kind} cannot replace.",
                plainly=f"The {holder.kind} “{holder.title}” is in the way. Retire that first.",
            )
        return _replace(writer, holder, draft, said, origin, supplied_time)
    else:
        card.status, outcome = draft.status or card.status, Outcome.CREATED
    twins = cards.filter(fingerprint=_fingerprint(card, said))
    # A risk that was settled can arise again.
    if not card.external_id and (twin := twins.filter(status=card.status).first()):
        if outcome == Outcome.DROPPED:
            note_repeat(writer, twin, agreed(twin, said), origin)
            return twin, outcome
        if not twin.has_expired:
            _check_change(writer, twin, draft)
            words = {name: said[name] for name in WORDS}
            note_repeat(writer, twin, agreed(twin, changes | words), origin)
            return _change(writer, twin, draft, _merge(twin, changes), origin, None, is_edit=True)
    _set_options(card, draft)
    _add_version(writer, card, said, origin, supplied_time)
    return publish(memory, card), outcome


def _replace(
    writer: KnowledgeWriter,
    card: Card,
    draft: Draft,
    said: dict[str, Any],
    origin: Origin,
    supplied_time: datetime | None,
) -> tuple[Card, Outcome]:
    _check_change(writer, card, draft)
    if supplied_time and supplied_time < card.effective_at:
        if card_queries.history(card).filter(effective_at=supplied_time, **said).exists():
            note_repeat(writer, card, said, origin, supplied_time)
            outcome = Outcome.DUPLICATE
        else:
            _add_version(writer, card, said, origin, supplied_time)
            card.save(update_fields=["version"])
            outcome = Outcome.BACKDATED
        outdating.mark_sources_of(writer.memory, card)
        return card, outcome
    is_reworded = said["summary"] != card.summary
    # These are read, added to and sent back whole, with earlier writers' lines still in them.
    is_edit = is_reworded and (card.category == PAGE or card.key in card_queries.SECTIONS)
    if not _is_new_version(card, said, supplied_time):
        note_repeat(writer, card, said, origin)
    # An expiry belongs to the words that it was set for.
    if card.expires_at and (is_reworded or card.has_expired):
        before, card.expires_at = STANDING.read(card), None
        note_standing(writer, card, before, origin)
    return _change(writer, card, draft, said, origin, supplied_time, is_edit=is_edit)


def _edit(
    writer: KnowledgeWriter, card: Card, draft: Draft, origin: Origin
) -> tuple[Card, Outcome]:
    _check_change(writer, card, draft)
    if draft.effective_at and draft.effective_at < card.effective_at:
        raise Invalid("effective_at: earlier than the current version, which an edit follows.")
    before, card.key = STANDING.read(card), draft.key or card.key
    stays_live = (draft.status or card.status) not in Card.RETIRED
    if stays_live and (holder := holder_of_key(writer.memory, card)) and holder != card:
        raise Conflict(
            f"key: the card {holder.id} has it now. Supersede that one first.",
            plainly=f"“{holder.title}” has the key {card.key} now. Retire that one first.",
        )
    said = _merge(card, _changes(writer, draft))
    note_standing(writer, card, before, origin)
    return _change(writer, card, draft, said, origin, draft.effective_at, is_edit=True)


def _check_change(writer: KnowledgeWriter, card: Card, draft: Draft) -> None:
    if draft.version not in (None, card.version):
        raise Conflict(
            f"version: the card is at version {card.version}, not {draft.version}. "
            "Read it again, and redo your change.",
            plainly="It has changed since you opened it. Reload, and make your change again.",
        )
    if draft.expires_at and not (card.expires_at and card.expires_at <= draft.expires_at):
        # Upkeep will delete the card, history and all.
        writer.caller.require(Right.DELETE)


def _change(
    writer: KnowledgeWriter,
    card: Card,
    draft: Draft,
    said: dict[str, Any],
    origin: Origin,
    supplied_time: datetime | None,
    *,
    is_edit: bool,
) -> tuple[Card, Outcome]:
    standing, version = STANDING.read(card), card.version
    card.status = draft.status or card.status
    _set_options(card, draft)
    named = ["status"] if draft.status in Card.RETIRED else []
    note_standing(writer, card, standing, origin, named)
    if _is_new_version(card, said, supplied_time):
        _add_version(writer, card, said, origin, supplied_time, is_edit=is_edit)
    unchanged = (standing, version) == (STANDING.read(card), card.version)
    return publish(writer.memory, card), Outcome.DUPLICATE if unchanged else Outcome.UPDATED


def _is_new_version(card: Card, said: dict[str, Any], at: datetime | None) -> bool:
    """The same words with a later date count, or something dated in between would replace them."""
    return said != said_by(card) or bool(at and at > card.effective_at)


def _changes(writer: KnowledgeWriter, draft: Draft) -> dict[str, Any]:
    """What the draft says, redacted. Each call counts its secrets anew."""
    said = {name: value for name in SAID if (value := getattr(draft, name)) is not None}
    return dict(writer.memory.redact(said))


def _merge(card: Card, changes: dict[str, Any]) -> dict[str, Any]:
    """What the card would say with these changes."""
    said = said_by(card) | changes
    # A rule restates the words, and some clients show it in their place.
    outdated = {"actionable_rule"} if said["summary"] != card.summary else set()
    kept = {name: value for name, value in card.details.items() if name not in outdated}
    said["details"] = kept | said["details"]
    # A title that was only the start of the text follows the text.
    if "title" not in changes and card.title == title_from(card.summary):
        said["title"] = title_from(said["summary"])
    if not (said["title"] or said["summary"]):
        raise Invalid("summary: required. Say what is worth remembering.")
    return said


def _add_version(
    writer: KnowledgeWriter,
    card: Card,
    said: dict[str, Any],
    origin: Origin,
    at: datetime | None,
    *,
    is_edit: bool = False,
) -> None:
    """It becomes the current one, unless that took effect later."""
    now, first = timezone.now(), card._state.adding
    is_reworded = (said["summary"] or said["title"]) != (card.summary or card.title)
    # The same words are no newer for a change of tags, and are still their source's.
    if not (first or is_reworded):
        at = at or card.effective_at
    card.version += 1
    version = CardVersion(
        **writer.stamp(origin) | {"user_id": origin.user_id or card.user_id},
        **said,
        card_id=card.id,
        number=card.version,
        is_edit=is_edit,
        author_id=writer.caller.actor_id,
        effective_at=at or (now if first else max(now, card.effective_at)),
    )
    version.save(force_insert=True)
    writer.charge()
    if first or version.effective_at >= card.effective_at:
        card.note_editor(version.author_id, differences(card, version))
        adopt(card, version)
        if is_reworded:
            card.source_event_id, card.session_id = origin.source_event_id, origin.session_id


def adopt(card: Card, version: CardVersion) -> None:
    changed = (
        getattr(card, x) != getattr(version, x) for x in ("title", "summary", "effective_at")
    )
    if not card._state.adding and any(changed):
        card.home.rows(Review).filter(Q(card=card) | Q(other=card)).delete()
    for name in (*SAID, "effective_at"):
        setattr(card, name, getattr(version, name))
    salience.estimate(card)


def _hand_on_pin(writer: KnowledgeWriter, card: Card, successor: Card, origin: Origin) -> None:
    """What takes a pinned note's place is shown at every start too."""
    if card.pinned and card.is_current and not successor.pinned:
        before, successor.pinned = STANDING.read(successor), True
        note_standing(writer, successor, before, origin)
        publish(writer.memory, successor)


def _retire(writer: KnowledgeWriter, card: Card, successor: Card | None, origin: Origin) -> Card:
    before = STANDING.read(card)
    card.status, card.superseded_by = Card.Status.SUPERSEDED, successor or card.superseded_by
    named = ["status", "superseded_by_id"] if successor else ["status"]
    note_standing(writer, card, before, origin, named)
    return publish(writer.memory, card)


def publish(memory: Memory, card: Card) -> Card:
    card.live, card.updated_at = card.status not in Card.RETIRED, timezone.now()
    card.fingerprint = fingerprint_of(card)
    if card.live:
        card.superseded_by = None
    is_new = card._state.adding
    card_messages.tell_of_saving(memory, card)
    card.save(force_insert=is_new)
    if not (is_new and card.live):
        outdating.mark_sources_of(memory, card)
    mirror.show_card(memory, card)
    if not is_new and "citations" in card.details:
        citations.review_if_stale(memory, card)
    return card


def _set_options(card: Card, draft: Draft) -> None:
    card.pinned = card.pinned if draft.pinned is None else draft.pinned
    card.expires_at = None if draft.never_expires else draft.expires_at or card.expires_at


def _scores_itself_too_low(details: dict[str, Any]) -> bool:
    gated = ("novelty_score", "durability_score")
    return any(details.get(name, 1) < LEAST_SELF_SCORE for name in gated)


def holder_of_key(memory: Memory, card: Card) -> Card | None:
    live = card_queries.all_cards(memory).filter(live=True).exclude(key="")
    return live.filter(key=card.key, user_id=card.user_id).first() if card.key else None


def title_from(summary: str) -> str:
    return clip(summary.partition("\n")[0].strip(), TITLE_FROM_CHARS)


def fingerprint_of(card: Card) -> UUID:
    return _fingerprint(card, said_by(card))


def _fingerprint(card: Card, said: dict[str, Any]) -> UUID:
    parts = (card.memory_id, card.kind, card.key, card.user_id, said["title"], said["summary"])
    return digest_id(*parts)
