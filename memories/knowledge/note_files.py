"""What goes with the card of an imported note: its links, and the marks that keep its file out.

Hold the memory's lock.
"""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from awareness.core.ids import digest, digest_id, new_id
from memories.events.deletion import bury, is_buried
from memories.knowledge import card_sources, forgetting_graph, graph
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.lineage.report import Report
from memories.lineage.sources import Sources
from memories.models import Card, Memory, Tombstone

LINKS_TO = "links_to"


def link(writer: KnowledgeWriter, card: Card, targets: Sequence[str]) -> list[str]:
    """Make these the card's only links. Returns a digest of each, to compare with next time.

    The card is their source, so a relation that someone else has stated too outlives the link.
    """
    name = str(card.metadata.get("note") or card.title)
    others = (each for each in targets if graph.fold(each) != graph.fold(name))
    redacted = writer.memory.redactor().text
    wanted = {digest(redacted(name), redacted(each))[:12]: each for each in others}
    stated = set(_strings(card.note_file, "links"))
    if stated - wanted.keys():
        unlink(writer.memory, [card])
        stated = set()
    origin = Origin(user_id=card.user_id, source_event_id=card.id)
    for mark, target in wanted.items():
        if mark not in stated:
            graph.add_relation(writer, name, LINKS_TO, target, origin)
    return list(wanted)


def unlink(memory: Memory, cards: Sequence[Card]) -> None:
    if ids := [card.id for card in cards if card.note_file.get("links")]:
        forgetting_graph.forget(memory, Sources(ids), Report(matched=0))


def forget(memory: Memory, cards: Sequence[Card]) -> None:
    """Before they are deleted."""
    unlink(memory, cards)
    trails = (card.note_file.get("trail") for card in cards)
    _bury(memory, {x for trail in trails for x in _marks(memory, trail)})


def bar(memory: Memory, trail: dict[str, Any]) -> None:
    _bury(memory, _marks(memory, trail))


def is_barred(
    memory: Memory,
    trail: dict[str, Any],
    external_ids: Sequence[str] = (),
    user_id: str = "",
    *,
    beside: Card | None = None,
) -> bool:
    """Whether a deleted card's file lay there, or said that. `beside` may have said it as well."""
    marks = _marks(memory, trail)
    if beside and (own := beside.note_file.get("trail")):
        if {*_strings(trail, "editions")} <= {*_strings(own, "editions")}:
            return False
        marks -= _marks(memory, own)
    named = (Card(memory_id=memory.id, external_id=x, user_id=user_id) for x in external_ids)
    return is_buried(memory, [*marks, *(x for each in named for x in card_sources.marks_of(each))])


def _bury(memory: Memory, marks: set[UUID]) -> None:
    if marks:
        buried = memory.rows(Tombstone).filter(identity__in=marks).values_list("identity")
        bury(memory, {new_id(): each for each in marks - {x for (x,) in buried}})


def _marks(memory: Memory, trail: object) -> set[UUID]:
    said = (*_strings(trail, "addresses"), *_strings(trail, "editions"))
    return {digest_id(memory.id, "note", each) for each in said}


def _strings(holder: object, name: str) -> list[str]:
    """An archive that was edited may have left anything there."""
    value = holder.get(name) if isinstance(holder, dict) else None
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
