"""Load the events that the best passages belong to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self
from uuid import UUID

from awareness.core import sql
from memories.handle import OF_USER
from memories.models import Event, Memory
from memories.models.events import PAGE
from memories.search.splitting import PASSAGE_CHARS

# A passage `p` of an event `e` has no text of its own where it is the whole of it.
PASSAGE_TEXT = "CASE WHEN p.text = '' THEN e.content ELSE p.text END"

_LOAD = f"""
SELECT {sql.columns(Event, without=["content"], of="e")},
       p.id AS passage_id, p.position, {PASSAGE_TEXT} AS passage,
       CASE WHEN e.size <= {PASSAGE_CHARS} AND e.event_type <> '{PAGE}'
            THEN e.content ELSE {PASSAGE_TEXT} END AS content
FROM memories_passage p, LATERAL (
    SELECT * FROM memories_event WHERE workspace_id = p.workspace_id AND id = p.event_id OFFSET 0
) e
WHERE p.workspace_id = %(workspace)s AND p.memory_id = %(memory)s
  AND p.id = ANY(%(passages)s::bigint[])
  AND (e.expires_at IS NULL OR e.expires_at > statement_timestamp()) AND {OF_USER}
"""

# Turns of one conversation that lie so close are read together.
_TURNS_EACH_SIDE = 2
_EXCHANGE_MINUTES = 30

# An event with no actor is a note, and stands alone even in a session.
_EXCHANGES = f"""
SELECT own.id, p.id, p.event_id, p.position, p.occurred_at,
       e.event_type, e.user_id, e.actor, {PASSAGE_TEXT}
FROM memories_passage own, LATERAL (
    SELECT id, event_id, position, occurred_at, text FROM memories_passage
    WHERE workspace_id = own.workspace_id AND thread_id = own.thread_id
      AND position BETWEEN own.position - %(before)s::int AND own.position + %(after)s::int
      AND (id = own.id OR event_id <> own.event_id)
      AND abs(date_part('epoch', occurred_at - own.occurred_at)) <= {60 * _EXCHANGE_MINUTES}
    OFFSET 0
) p, LATERAL (
    SELECT event_type, user_id, actor, content FROM memories_event
    WHERE workspace_id = own.workspace_id AND id = p.event_id AND (actor <> '' OR p.id = own.id)
      AND outdated_by IS NULL AND (expires_at IS NULL OR expires_at > statement_timestamp())
      AND {OF_USER}
    OFFSET 0
) e
WHERE own.workspace_id = %(workspace)s AND own.memory_id = %(memory)s
  AND own.id = ANY(%(passages)s::bigint[])
  AND own.occurred_at > coalesce(%(since)s::timestamptz, '-infinity')
ORDER BY p.position
"""

_SURROUNDINGS = """
SELECT e.id, substr(e.content, greatest(
    least(strpos(e.content, wanted.passage), length(e.content) - %(chars)s::int) - %(chars)s::int, 1
), 2 * %(chars)s::int + length(wanted.passage))
FROM json_to_recordset(%(wanted)s) AS wanted (id uuid, passage text)
JOIN memories_event e ON e.workspace_id = %(workspace)s AND e.id = wanted.id
"""


class Turn(NamedTuple):
    """A passage as a part of its conversation."""

    passage: int
    event: UUID
    position: int
    occurred_at: datetime
    event_type: str
    user_id: str
    actor: str
    text: str

    @classmethod
    def of(cls, event: Any) -> Self:
        """For an event that `load` gave."""
        place = event.passage_id, event.id, event.position, event.occurred_at
        return cls(*place, event.event_type, event.user_id, event.actor, event.passage)


def exchanges(
    memory: Memory,
    passages: Iterable[int],
    *,
    before: int = _TURNS_EACH_SIDE,
    after: int = _TURNS_EACH_SIDE,
    since: datetime | None = None,
) -> dict[int, list[Turn]]:
    """Each of these passages among the turns around it, in order, as far as they still stand."""
    wanted = {"passages": sql.array(passages), "before": before, "after": after, "since": since}
    found = defaultdict(list)
    for passage, *turn in memory.run(_EXCHANGES, **wanted):
        found[passage].append(Turn(*turn))
    return {at: turns for at, turns in found.items() if any(x.passage == at for x in turns)}


def in_one_exchange(one: Any, other: Any) -> bool:
    """For events that `load` gave."""
    return bool(
        one.thread_id == other.thread_id
        and one.actor
        and abs(one.position - other.position) <= 2 * _TURNS_EACH_SIDE
        and abs(one.occurred_at - other.occurred_at) <= timedelta(minutes=_EXCHANGE_MINUTES)
    )


def load(memory: Memory, passages: Iterable[int]) -> dict[int, Any]:
    """By passage, each with that passage's text as `passage`. What was just deleted is missing."""
    events: list[Any] = memory.load(Event, _LOAD, passages=sql.array(passages))
    return {event.passage_id: event for event in events}


def widen(memory: Memory, events: Sequence[Any], chars: int) -> None:
    """Give loaded events their whole text, or at least so much on each side of the passage."""
    cut = {event.id: event for event in events if len(event.content.encode()) < event.size}
    if cut:
        wanted = sql.records({"id": each.id, "passage": each.passage} for each in cut.values())
        for event_id, text in memory.run(_SURROUNDINGS, wanted=wanted, chars=chars):
            cut[event_id].content = text
