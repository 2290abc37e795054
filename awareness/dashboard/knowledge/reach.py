"""What agents get of a card as it stands, in words for the person who changed it."""

from typing import NamedTuple

from awareness.dashboard.replies import Done
from awareness.dashboard.visits import MemoryVisit
from awareness.workflows.curation import Saved
from memories.knowledge import card_queries, working_set
from memories.knowledge.working_set import FLAG_CHARS, MOST_FLAGS, SECTION_BYTES
from memories.models import Card, Kind, Memory, Review


class Reach(NamedTuple):
    # Empty for a card that competes for a place like any other.
    words: str = ""
    falls_short: bool = False


def reach_of(memory: Memory, card: Card) -> Reach:
    if card.has_expired:
        return Reach("It has expired, so agents do not see it. It will be deleted tonight.", True)
    if not card.live:
        return Reach(f"Agents do not see this. It is {card.status}.", True)
    if card.is_settled_risk:
        pinned = ", though it is pinned" if card.pinned else ""
        return Reach(f"Agents no longer start with it{pinned}. A search finds it as {card.status}.")
    is_section = card.key in card_queries.SECTIONS
    if not (is_section or card.pinned or card.kind == Kind.FLAG):
        return Reach()
    note = working_set.note_of(memory, card)
    if note and note.whole:
        whose = f" for the end user {card.user_id}" if card.user_id else ""
        return Reach(f"Agents see it at every start{whose}.")
    if is_section:
        return Reach(f"Agents start with only its first {SECTION_BYTES:,} bytes.", True)
    if card.kind == Kind.FLAG and note:
        return Reach(f"Agents start with only its first {FLAG_CHARS} characters.", True)
    if card.kind == Kind.FLAG:
        return Reach(f"Agents start with the newest {MOST_FLAGS} flags, and so not with it.", True)
    part = "with only its title" if note else "without it"
    advice = "Shorten it, or unpin another."
    return Reach(f"It does not fit among the pinned notes, so agents start {part}. {advice}", True)


def tell_saved(
    visit: MemoryVisit, opening: str, saved: Saved, name: str, *arguments: object
) -> Done:
    """With all that came of it: its reach, the doubts that it raised, and the plan's limit."""
    reach = reach_of(visit.memory, saved.card)
    doubts = [
        f"It may {'contradict' if reason == Review.Reason.CONTRADICTION else 'repeat'} “{x.title}”."
        for found in saved.advice.comparisons
        for reason, x in found.doubts[:1]
    ]
    message = " ".join(filter(None, [opening, reach.words, *doubts, saved.notice]))
    warns = bool(reach.falls_short or doubts or saved.notice)
    return visit.done(message, name, *arguments, warns=warns)
