"""Load the events that the best passages belong to."""

from collections.abc import Iterable, Sequence
from typing import Any

from awareness.core import sql
from memories.models import Event, Memory
from memories.models.events import PAGE
from memories.search.splitting import PASSAGE_CHARS

# A passage `p` of an event `e` has no text of its own where it is the whole of it.
PASSAGE_TEXT = "CASE WHEN p.text = '' THEN e.content ELSE p.text END"

_LOAD = f"""
SELECT {sql.columns(Event, without=["content"], of="e")},
       p.id AS passage_id, {PASSAGE_TEXT} AS passage,
       CASE WHEN e.size <= {PASSAGE_CHARS} AND e.event_type <> '{PAGE}'
            THEN e.content ELSE {PASSAGE_TEXT} END AS content
FROM memories_passage p, LATERAL (
    SELECT * FROM memories_event WHERE workspace_id = p.workspace_id AND id = p.event_id OFFSET 0
) e
WHERE p.workspace_id = %(workspace)s AND p.memory_id = %(memory)s
  AND p.id = ANY(%(passages)s::bigint[])
  AND (e.expires_at IS NULL OR e.expires_at > statement_timestamp())
"""

_SURROUNDINGS = """
SELECT e.id, substr(e.content, greatest(
    least(strpos(e.content, wanted.passage), length(e.content) - %(chars)s::int) - %(chars)s::int, 1
), 2 * %(chars)s::int + length(wanted.passage))
FROM json_to_recordset(%(wanted)s) AS wanted (id uuid, passage text)
JOIN memories_event e ON e.workspace_id = %(workspace)s AND e.id = wanted.id
"""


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
