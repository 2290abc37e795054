"""Take one version out of a card's history. Hold the memory's lock.

The other versions stay as they read, so words that a later edit carried forward stay too.
"""

from django.db.models import QuerySet

from awareness.accounts.callers import Caller
from awareness.core.errors import Conflict
from memories.events.deletion import blank_out, erase
from memories.knowledge import card_queries, cards, outdating
from memories.knowledge.card_sources import (
    SAID,
    STANDING,
    WITHDRAWN,
    bar_version,
    differences,
    said_by,
)
from memories.lineage.contributions import SOURCE, writes_to
from memories.lineage.merging import pieces_of, redo
from memories.lineage.replay import Values
from memories.models import Card, CardVersion, Memory


def delete_version(caller: Caller, memory: Memory, card: Card, version: CardVersion) -> None:
    """Without its current version, a card says again what it said before."""
    others = card_queries.history(card).exclude(id=version.id)
    if (current := others.first()) is None:
        raise Conflict("This is the card's only version. Delete the card instead.")
    events = outdating.events_of(memory, [card.id])
    later = others.filter(number__gt=version.number, effective_at__gte=version.effective_at)
    heir = later.order_by("number").first() or current

    lost = _only_in(version, others)
    # Where other sources have said the same, a copy of the words is kept in their names.
    for repeat in writes_to(memory, card.id).filter(said__has_key="effective_at"):
        if repeat.number == version.number or lost & pieces_of(repeat.said):
            blank_out(memory, repeat, said=_what_stays(repeat.said, version, heir))
    if version.source_event_id or version.session_id or version.user_id != card.user_id:
        # What stays of its words must still go when its conversation or its user is deleted.
        stamp = memory.columns | {x: getattr(version, x) for x in (*SOURCE, "key_id")}
        left = _what_stays(said_by(version), version, heir)
        STANDING.note(card, STANDING.read(card), left, stamp, number=version.number)
    bar_version(memory, card, version)
    erase(memory, CardVersion, [version.id])

    if (version.effective_at, version.number) > (current.effective_at, current.number):
        card.note_editor(caller.actor_id, differences(card, current))
        cards.adopt(card, current)
        card.source_event_id, card.session_id = current.source_event_id, current.session_id
        # So that a change which was based on the deleted words is refused.
        card.version += 1
    cards.publish(memory, card)
    outdating.mark(memory, events)


def _only_in(version: CardVersion, others: QuerySet[CardVersion]) -> set[str]:
    """The sentences, tags and the like that go with it."""
    pieces = pieces_of(said_by(version))
    for other in others.iterator(20):
        pieces -= pieces_of(said_by(other))
    return pieces


def _what_stays(said: Values, version: CardVersion, heir: CardVersion) -> Values:
    """As a repeat, the part of these words that the heir says too or has carried forward."""
    is_its_edit = heir.is_edit and heir.number > version.number
    kept = {}
    for name in said.keys() & SAID:
        after, blank = getattr(heir, name), type(said[name])()
        if after == said[name]:
            kept[name] = after
        elif is_its_edit and (carried := redo(redo(said[name], after, blank), after, blank)):
            kept[name] = carried
    if not (kept.get("summary") or (kept.get("title") and not said.get("summary"))):
        return WITHDRAWN
    at = min(version.effective_at, heir.effective_at)
    return {"category": heir.category} | kept | {"effective_at": at.isoformat()}
