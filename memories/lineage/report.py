"""What a deletion did to knowledge and tasks, and what it left. It holds ids, and no words."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple
from uuid import UUID


class Reason(StrEnum):
    SAID_BY_OTHERS = "said_by_others"
    REWORDED = "reworded_by_others"
    WORKED_ON = "worked_on_by_others"
    CITES_REMOVED = "cites_removed_card"
    KEY_TAKEN = "key_taken"
    NO_SOURCE = "no_source"
    UNKNOWN_SOURCES = "unknown_sources"


# What stays for one of these reasons is not known to have any of the deleted words.
DOUBTS = (Reason.NO_SOURCE, Reason.UNKNOWN_SOURCES)

EXPLANATIONS = {
    Reason.SAID_BY_OTHERS: "Another source said the same.",
    Reason.REWORDED: "Another source reworded it, and may have kept some of the deleted words.",
    Reason.WORKED_ON: "Others have reported on this task, and their reports may quote it.",
    Reason.CITES_REMOVED: "Another source drew this skill from a card that was removed.",
    Reason.KEY_TAKEN: "It stays retired, because another card has its key now.",
    Reason.NO_SOURCE: "It was saved at about that time, and does not say where it came from.",
    Reason.UNKNOWN_SOURCES: "It was stored by version 0.1.0, so its sources are unknown.",
}


class Item(NamedTuple):
    # card, skill, task, entity, relation, schedule or event. Risks, flags and pages are cards.
    type: str
    id: UUID


@dataclass
class Report:
    # How many things were named or matched, not counting those derived from them.
    matched: int = 0
    removed: set[Item] = field(default_factory=set)
    # These stay, without the deleted source's part.
    changed: set[Item] = field(default_factory=set)
    restored: set[Item] = field(default_factory=set)
    remaining: dict[Item, Reason] = field(default_factory=dict)
    # Events that were not chosen but go too, such as the checkpoints that may quote the others.
    going_along: set[UUID] = field(default_factory=set)

    def note_removed(self, kind: str, ids: Iterable[UUID]) -> None:
        self.removed.update(Item(kind, each) for each in ids)

    def note_kept(self, item: Item, *, is_changed: bool, reason: Reason | None) -> None:
        if is_changed:
            self.changed.add(item)
        if reason:
            self.remaining[item] = reason
