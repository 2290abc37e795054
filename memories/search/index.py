"""Put events into the search index and take them out, inside the writer's transaction."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from awareness.core import sql
from awareness.core.cleaning import dump_json
from memories.models import Event, Kind, Memory
from memories.models.events import PAGE
from memories.search import postings
from memories.search.analysis import analyse, date_lexemes
from memories.search.splitting import sections, split

SESSION = "session:"

# The last position that a tsvector can hold.
_MAX_LEXEMES = 16_383

# In key order, so that two writers lock shared threads in the same order.
_GROW_THREADS = """
INSERT INTO memories_thread AS t (workspace_id, memory_id, key, passages, length, last_at)
SELECT m.workspace_id, m.id, new.* FROM memories_memory m,
     json_to_recordset(%s) AS new (key text, passages int, length bigint, last_at timestamptz)
WHERE m.id = %s ORDER BY new.key
ON CONFLICT (memory_id, key) DO UPDATE
SET passages = t.passages + excluded.passages, length = t.length + excluded.length,
    last_at = greatest(t.last_at, excluded.last_at)
RETURNING key, id, passages
"""

_ADD_PASSAGES = """
WITH added AS (
    INSERT INTO memories_passage (workspace_id, memory_id, event_id, thread_id, position, text,
                                  text_digest, occurred_at, lexemes, length)
    SELECT %(workspace)s, %(memory)s, * FROM json_to_recordset(%(passages)s) AS new (
        event uuid, thread bigint, position int, text text,
        text_digest bigint, occurred_at timestamptz, lexemes tsvector, length smallint)
    RETURNING id, text
)
INSERT INTO memories_vector (workspace_id, memory_id, passage_id, model, draw, attempts)
SELECT %(workspace)s, %(memory)s, id, '', ('x' || left(md5(text), 3))::bit(12)::int, 0 FROM added
"""

_REMOVE_PASSAGES = f"""
WITH gone AS (
    DELETE FROM memories_passage WHERE event_id = ANY(%(events)s::uuid[]) AND memory_id = %(memory)s
    RETURNING id, thread_id, position, length, block, lexemes
), vectors AS (
    DELETE FROM memories_vector WHERE passage_id IN (SELECT id FROM gone)
), threads AS (
    UPDATE memories_thread t SET length = t.length - lost.length
    FROM (SELECT thread_id, sum(length) AS length FROM gone GROUP BY 1) lost
    WHERE t.id = lost.thread_id
), totals AS (
    UPDATE memories_searchstate s
    SET passages = s.passages - lost.passages, threads = s.threads - lost.threads,
        length = s.length - lost.length
    FROM (SELECT {postings.TOTALS} FROM gone WHERE block IS NOT NULL) lost
    WHERE s.memory_id = %(memory)s
)
SELECT block, array_agg(DISTINCT lexeme) FROM gone, unnest(tsvector_to_array(lexemes)) lexeme
WHERE block IS NOT NULL GROUP BY block
"""


@dataclass
class Draft:
    """A passage that is analysed but not yet stored."""

    text: str
    lexemes: str
    length: int
    position: int = 0


def draft_passages(event: Event) -> list[Draft]:
    everywhere = analyse(event.actor) + date_lexemes(event.occurred_at)
    heading = analyse(" ".join([event.title, *event.tags]))
    drafts = []
    is_page = event.kind == Kind.CARD and event.event_type == PAGE
    parts = sections(event.content) if is_page else [event.content]
    for text in (text for part in parts if event.indexed for text in split(part)):
        lexemes = (analyse(text) + everywhere + heading)[:_MAX_LEXEMES]
        drafts.append(Draft(text, _tsvector(lexemes), len(lexemes)))
        # Every section of a page is about its subject.
        heading = heading if is_page else []
    return drafts


def place_in_threads(
    memory: Memory, events: Sequence[Event], drafts: Mapping[UUID, list[Draft]]
) -> bool:
    """Give each event its thread and each draft its position. False if the memory is gone."""
    by_thread: dict[str, list[Draft]] = defaultdict(list)
    last_at: dict[str, datetime] = {}
    for event in events:
        by_thread[key := _thread_key(event)] += drafts[event.id]
        if key.startswith(SESSION):
            last_at[key] = max(event.occurred_at, last_at.get(key, event.occurred_at))
    growth = [
        {
            "key": key,
            "passages": len(added),
            "length": sum(draft.length for draft in added),
            "last_at": last_at[key].isoformat() if key in last_at else None,
        }
        for key, added in by_thread.items()
    ]
    thread_ids = {}
    for key, thread_id, passages in sql.run(_GROW_THREADS, [dump_json(growth), memory.id]):
        thread_ids[key] = thread_id
        for position, draft in enumerate(by_thread[key], passages - len(by_thread[key])):
            draft.position = position
    if not thread_ids:
        return False
    for event in events:
        event.thread_id = thread_ids[_thread_key(event)]
    return True


def add_passages(
    memory: Memory, events: Sequence[Event], drafts: Mapping[UUID, list[Draft]]
) -> None:
    passages = []
    for event in events:
        shared = {
            "event": str(event.id),
            "thread": event.thread_id,
            "text_digest": _text_digest(event),
            "occurred_at": event.occurred_at.isoformat(),
        }
        passages += [shared | vars(draft) for draft in drafts[event.id]]
    sql.run(
        _ADD_PASSAGES,
        {"workspace": memory.workspace_id, "memory": memory.id, "passages": dump_json(passages)},
    )


def remove_passages(memory: Memory, event_ids: Sequence[UUID]) -> None:
    """Hold the whole memory's lock."""
    for block, lexemes in sql.run(_REMOVE_PASSAGES, {"memory": memory.id, "events": event_ids}):
        postings.rebuild_lists(memory.id, block, lexemes)


def _thread_key(event: Event) -> str:
    in_session = event.session_id and event.kind == Kind.EVENT
    return SESSION + event.session_id if in_session else f"event:{event.id}"


def _text_digest(event: Event) -> int:
    text = f"{event.title}\0{event.content}".encode()
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)


def _tsvector(lexemes: list[str]) -> str:
    positions = defaultdict(list)
    for position, lexeme in enumerate(lexemes, 1):
        positions[lexeme].append(str(position))
    # The analyser lets no quote or backslash into a lexeme.
    return " ".join(f"'{lexeme}':{','.join(places)}" for lexeme, places in positions.items())
