"""Who has said a card or changed its standing, and whether the same source has sent it before."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q

from awareness.core.errors import Conflict
from awareness.core.ids import digest_id, new_id
from memories.events.deletion import bury, is_buried
from memories.knowledge import card_queries
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.lineage.contributions import Traced
from memories.models import Card, CardVersion, Contribution, DerivedRow, Memory
from memories.models.knowledge import Statement

SAID = ("title", "summary", "category", "tags", "details", "metadata")
WORDS = ["title", "summary"]
# In a repeat: its summary is one section of a page.
IS_SECTION = "is_section"
# What a source has said once its version is deleted. By this its event stays outdated.
WITHDRAWN = dict.fromkeys(WORDS, "")
# What can change with no new version. The versions themselves say who wrote a card's words.
STANDING = Traced(Card, {}, ("status", "superseded_by_id", "pinned", "expires_at", "key"))


def said_by(statement: Statement) -> dict[str, Any]:
    return {name: getattr(statement, name) for name in SAID}


def differences(one: Statement, other: Statement) -> list[str]:
    return [name for name in SAID if getattr(one, name) != getattr(other, name)]


def note_repeat(
    writer: KnowledgeWriter,
    card: Card,
    said: dict[str, Any],
    origin: Origin,
    at: datetime | None = None,
) -> None:
    """One more source has said what the card says, so those words stay while either does."""
    said = said | {"effective_at": (at or card.effective_at).isoformat()}
    before, stamp = STANDING.read(card), writer.stamp(origin)
    STANDING.note(card, before, said, stamp, is_repeat=True, number=card.version)


def agreed(card: Card, said: dict[str, Any]) -> dict[str, Any]:
    """The part of what a writer said that the card says already."""
    same = {name: value for name, value in said.items() if getattr(card, name) == value}
    details = said.get("details", {}).items()
    return same | {"details": {x: y for x, y in details if card.details.get(x) == y}}


def note_standing(
    writer: KnowledgeWriter,
    card: Card,
    before: dict[str, Any],
    origin: Origin,
    named: Collection[str] = (),
) -> None:
    """What has changed, and what was `named` even if it has not: two sources can retire a card."""
    if card.status not in Card.RETIRED:
        card.superseded_by = None
    now = STANDING.read(card)
    if said := {x: value for x, value in now.items() if x in named or value != before[x]}:
        STANDING.note(card, before, said, writer.stamp(origin), number=card.version)
        card.note_editor(writer.caller.actor_id, said)


def sent_before(memory: Memory, card: Card, said: dict[str, Any]) -> Card | None:
    """A retry or a second import must not undo what has happened to the card since."""
    if not _identities(card, said):
        return None
    if is_barred(memory, card, said):
        raise Conflict("That card was deleted earlier, so it was not stored again.")
    cards = card_queries.all_cards(memory)
    if card.external_id:
        named = cards.exclude(external_id="").filter(external_id=card.external_id)
        return named.filter(user_id=card.user_id).first()
    versions = memory.rows(CardVersion).filter(
        source_event_id=card.source_event_id, title=said["title"], summary=said["summary"]
    )
    repeats = memory.rows(Contribution).filter(
        source_event_id=card.source_event_id, said__contains={x: said[x] for x in WORDS}
    )
    sent = Q(id__in=versions.values("card").union(repeats.values("row_id"), all=True))
    return cards.filter(sent, kind=card.kind, key=card.key).first()


def bar_resending(memory: Memory, cards: Sequence[Card]) -> None:
    """Before they are deleted, so that a retry or a second import does not bring them back."""
    ids = [card.id for card in cards]
    versions = memory.rows(CardVersion).filter(card__in=ids).exclude(source_event_id=None)
    repeats = memory.rows(Contribution).filter(row_id__in=ids, said__has_keys=WORDS)
    identities = {x for each in [*cards, *versions] for x in _identities(each, said_by(each))}
    identities.update(x for each in repeats for x in _identities(each, each.said))
    bury(memory, {new_id(): identity for identity in identities})


def bar_version(memory: Memory, card: Card, version: CardVersion) -> None:
    """Likewise for one version, of a card that stays."""
    identities = [*_identities(version, said_by(version)), _of_text(card, version.summary)]
    bury(memory, {new_id(): identity for identity in identities})


def was_in_deleted_version(memory: Memory, card: Card, summary: str) -> bool:
    return is_buried(memory, [_of_text(card, summary)])


def is_barred(memory: Memory, card: Card, said: dict[str, Any] | None = None) -> bool:
    former = [_identity(card, card.external_id)] if card.external_id and card.user_id else []
    return is_buried(memory, _identities(card, said or {}), former)


def marks_of(card: Card) -> list[UUID]:
    """What a deleted card with its external id has left."""
    return _identities(card, {})


def _identities(row: DerivedRow, said: dict[str, Any]) -> list[UUID]:
    """What the same card would share with this one if it were sent again."""
    marks: list[object] = []
    if isinstance(row, Card) and row.external_id:
        marks.append([row.external_id, row.user_id] if row.user_id else row.external_id)
    if row.source_event_id:
        marks.append([row.source_event_id, said["title"], said["summary"]])
    return [_identity(row, mark) for mark in marks]


def _of_text(card: Card, summary: str) -> UUID:
    return _identity(card, ["version", card.id, summary])


def _identity(row: DerivedRow, mark: object) -> UUID:
    return digest_id(row.memory_id, "card", mark)
