"""Keep `Event.outdated_by` right. Hold the memory's lock.

An event is outdated while a card that it gave words to is retired, or has other words. So is its
brief, and a checkpoint that quotes such a card. It is worked out afresh each time, so whatever
brings the old words back also clears the mark.
"""

from collections.abc import Collection, Iterable
from uuid import UUID

from awareness.core import sql
from memories.handle import IN_MEMORY
from memories.models import Card, Memory
from memories.models.events import BRIEF_OF, CHECKPOINT, DRAWN_FROM

_IN_WORKSPACE = "workspace_id = %(workspace)s"
_CHECKPOINTS = f"memories_event WHERE {IN_MEMORY} AND event_type = '{CHECKPOINT}'"

# With the cards that these superseded, since their events point here too.
_EVENTS_OF = f"""
WITH RECURSIVE cards(id) AS (
    SELECT unnest(%(cards)s::uuid[])
    UNION
    SELECT c.id FROM cards JOIN memories_card c ON c.{_IN_WORKSPACE} AND superseded_by_id = cards.id
)
SELECT source_event_id FROM memories_cardversion
WHERE {_IN_WORKSPACE} AND card_id = ANY(ARRAY(SELECT id FROM cards)) AND source_event_id IS NOT NULL
UNION
SELECT source_event_id FROM memories_contribution
WHERE {_IN_WORKSPACE} AND row_id = ANY(ARRAY(SELECT id FROM cards)) AND source_event_id IS NOT NULL
UNION
SELECT id FROM {_CHECKPOINTS} AND metadata->'{DRAWN_FROM}' ?| ARRAY(SELECT id::text FROM cards)
"""

# Events are narrowed down before they are joined. Until Postgres has statistics of a new memory, it
# expects one event there, and would read them all again for each of them.
_MARK = f"""
WITH RECURSIVE said AS (
    SELECT source_event_id AS event, card_id, title, summary, is_edit FROM memories_cardversion
    WHERE {_IN_WORKSPACE} AND source_event_id = ANY(%(events)s::uuid[])
    UNION ALL
    SELECT source_event_id, row_id, said->>'title', said->>'summary', false
    FROM memories_contribution
    WHERE {_IN_WORKSPACE} AND source_event_id = ANY(%(events)s::uuid[]) AND said ? 'summary'
    UNION ALL (
        SELECT DISTINCT ON (e.id, card_id) e.id, card_id, v.title, summary, false
        FROM (SELECT id, metadata, recorded_at FROM {_CHECKPOINTS}
              AND id = ANY(%(events)s::uuid[])) e
        JOIN memories_cardversion v ON v.{_IN_WORKSPACE} AND v.memory_id = %(memory)s
          AND e.metadata->'{DRAWN_FROM}' ? card_id::text AND v.created_at <= e.recorded_at
        ORDER BY e.id, card_id, effective_at DESC, number DESC
    )
), compared AS (
    SELECT event, c.id, c.superseded_by_id, is_edit,
           c.live AND (c.title, c.summary) = (said.title, said.summary) AS stands
    FROM said JOIN memories_card c ON c.{_IN_WORKSPACE} AND c.id = said.card_id
    WHERE c.status <> '{Card.Status.DROPPED}'
), stale AS (
    -- A later edit may be filed under the card's first event, which never said those words.
    SELECT event, id, superseded_by_id FROM compared GROUP BY 1, 2, 3
    HAVING NOT coalesce(bool_or(stands) FILTER (WHERE NOT is_edit), bool_or(stands))
), speakers AS (
    SELECT * FROM stale
    UNION
    SELECT event, c.id, c.superseded_by_id
    FROM speakers s JOIN memories_card c ON c.{_IN_WORKSPACE} AND c.id = s.superseded_by_id
), marks AS (
    SELECT DISTINCT ON (event) event, speakers.id AS card
    FROM unnest(%(events)s::uuid[]) event LEFT JOIN speakers USING (event)
    ORDER BY event, superseded_by_id IS NOT NULL, speakers.id DESC
), briefs AS MATERIALIZED (
    SELECT id, external_id FROM memories_event WHERE {IN_MEMORY} AND external_id <> ''
      AND external_id = ANY(ARRAY(SELECT '{BRIEF_OF}' || event FROM marks))
), with_briefs AS (
    SELECT * FROM marks
    UNION ALL
    SELECT id, card FROM marks JOIN briefs ON external_id = '{BRIEF_OF}' || event
)
UPDATE memories_event SET outdated_by = card FROM with_briefs
WHERE {IN_MEMORY} AND id = ANY(ARRAY(SELECT event FROM with_briefs))
  AND id = event AND outdated_by IS DISTINCT FROM card
"""


def events_of(memory: Memory, card_ids: Iterable[UUID]) -> list[UUID]:
    """Those whose mark depends on these cards. Ask before a card or a version is deleted."""
    return [event for (event,) in memory.run_once(_EVENTS_OF, cards=sql.array(card_ids))]


def mark(memory: Memory, event_ids: Collection[UUID]) -> None:
    if event_ids:
        memory.run_once(_MARK, events=sql.array(event_ids))


def mark_sources_of(memory: Memory, card: Card) -> None:
    mark(memory, events_of(memory, [card.id]))
