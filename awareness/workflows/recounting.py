"""Read the record of what a model was told, and say what has become of each item since."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from django.utils import timezone

from awareness.accounts.callers import Caller
from awareness.core import sql
from awareness.workflows.things import START_CHARS, Thing, look_up
from memories import personal
from memories.events.injections import Item
from memories.handle import IN_MEMORY
from memories.models import Card, Injection, Memory, Skill

# Of each card whose words are no longer those of that time, the words that it had, if any are left.
_EARLIER_WORDS = f"""
SELECT told.card, told.at, left(coalesce(nullif(v.summary, ''), v.title, ''), {START_CHARS})
FROM json_to_recordset(%(told)s) AS told (card uuid, at timestamptz)
JOIN LATERAL (
    SELECT title, summary FROM memories_card WHERE {IN_MEMORY} AND id = told.card LIMIT 1
) c ON true
LEFT JOIN LATERAL (
    SELECT title, summary FROM memories_cardversion
    WHERE {IN_MEMORY} AND card_id = told.card AND created_at <= told.at
    ORDER BY effective_at DESC, number DESC LIMIT 1
) v ON true
WHERE (v.title, v.summary) IS DISTINCT FROM (c.title, c.summary)
"""


class Since(StrEnum):
    SAME = ""
    CHANGED = "changed"
    OUTDATED = "outdated"
    EXPIRED = "expired"
    FINISHED = "finished"
    DELETED = "deleted"
    # It is somebody else's personal preference, of which nothing is said.
    PRIVATE = "private"


@dataclass(frozen=True)
class Told:
    item: Item
    # As it is now. None for a checkpoint too.
    thing: Thing | None
    since: Since
    # What a changed card said at the time, unless those words have been deleted.
    earlier_words: str = ""
    # The current card that speaks in the place of what is outdated.
    successor: Thing | None = None


def recount(caller: Caller, memory: Memory, records: Sequence[Injection]) -> dict[UUID, list[Told]]:
    """By record. Personal items are looked up only for a caller who may open their memory."""
    items = {record.id: [*map(Item.read, record.items)] for record in records}
    told = [(record, item) for record in records for item in items[record.id]]
    found = _look_into(memory, [(x, item) for x, item in told if not item.personal])
    own = [(x, item) for x, item in told if item.personal and x.member_id == caller.member_id]
    if home := personal.handle_of(caller):
        found |= _look_into(home, own)

    def of(record: Injection, item: Item) -> Told:
        if item.personal and record.member_id != caller.member_id:
            return Told(replace(item, id=None, score=None), None, Since.PRIVATE)
        missing = Told(item, None, Since.DELETED if item.id else Since.SAME)
        return found.get((record.id, item), missing)

    return {x.id: [of(x, item) for item in items[x.id]] for x in records}


def state_of(thing: Thing) -> Since:
    """Whether hooks would still tell it."""
    row = thing.row
    if thing.type == "card" and row.live:
        return Since.EXPIRED if row.expires_at and row.expires_at <= timezone.now() else Since.SAME
    if thing.type == "task":
        return Since.FINISHED if row.finished_at else Since.SAME
    if thing.type == "skill":
        return Since.SAME if row.status == Skill.Status.ACTIVE else Since.OUTDATED
    return Since.OUTDATED if thing.type == "card" or row.outdated_by else Since.SAME


def successors_of(memory: Memory, things: Iterable[Thing]) -> dict[UUID, Thing]:
    """For each that is outdated, the current card that speaks in its place, if there is one."""
    links = {"card": "superseded_by_id", "event": "outdated_by"}
    ids = {x.id: getattr(x.row, links[x.type]) for x in things if x.type in links}
    cards = look_up(memory, set(ids.values()) - {None})
    return {x: cards[y] for x, y in ids.items() if y in cards and not state_of(cards[y])}


def _look_into(
    memory: Memory, told: Sequence[tuple[Injection, Item]]
) -> dict[tuple[UUID, Item], Told]:
    things = look_up(memory, {item.id for _, item in told if item.id})
    present = [(record, item, things[item.id]) for record, item in told if item.id in things]
    successors = successors_of(memory, things.values())
    earlier = _earlier_words(memory, [(thing.row, x.created_at) for x, _, thing in present])
    found = {}
    for record, item, thing in present:
        then = thing.id, record.created_at
        is_revised = thing.type == "skill" and thing.row.updated_at > record.created_at
        since = state_of(thing) or (Since.CHANGED if then in earlier or is_revised else Since.SAME)
        found[record.id, item] = Told(
            item, thing, since, earlier.get(then, ""), successors.get(thing.id)
        )
    return found


def _earlier_words(
    memory: Memory, told: Sequence[tuple[object, datetime]]
) -> dict[tuple[UUID, datetime], str]:
    touched = [
        {"card": row.id, "at": at}
        for row, at in told
        if isinstance(row, Card) and row.version > 1 and row.updated_at > at
    ]
    rows = memory.run_once(_EARLIER_WORDS, told=sql.records(touched)) if touched else []
    return {(card, at): words for card, at, words in rows}
