"""Put events into the search index and take them out, inside the writer's transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from uuid import UUID

from awareness.core import sql
from memories.handle import IN_MEMORY, no_such_memory
from memories.models import Event, Kind, Memory
from memories.models.events import CARD_KINDS
from memories.search.drafts import Draft, text_digest
from memories.search.index import packing
from memories.search.index.postings import CARD_BLOCK, TOTALS

SESSION = "session:"

Drafts = Mapping[UUID, Sequence[Draft]]

# In key order, so that two writers lock shared threads in the same order.
_GROW_THREADS = """
INSERT INTO memories_thread AS t (workspace_id, memory_id, key, passages, length, last_at)
SELECT m.workspace_id, m.id, new.* FROM memories_memory m,
     json_to_recordset(%(growth)s)
     AS new (key text, passages int, length bigint, last_at timestamptz)
WHERE m.workspace_id = %(workspace)s AND m.id = %(memory)s ORDER BY new.key
ON CONFLICT (memory_id, key, workspace_id) DO UPDATE
SET passages = t.passages + excluded.passages, length = t.length + excluded.length,
    last_at = greatest(t.last_at, excluded.last_at)
RETURNING key, id, passages
"""

# The ids are drawn first, since each of three tables needs them.
_ADD_PASSAGES = f"""
WITH new AS MATERIALIZED (
    SELECT nextval('memories_passage_id_seq') AS id, * FROM json_to_recordset(%(passages)s) AS new (
        event uuid, thread bigint, position int, text text, text_digest bigint,
        occurred_at timestamptz, lexemes tsvector, length smallint, draw smallint, of_card bool)
), passages AS (
    INSERT INTO memories_passage (workspace_id, memory_id, id, event_id, thread_id, position, text,
                                  text_digest, occurred_at, lexemes, length, block)
    SELECT %(workspace)s, %(memory)s, id, event, thread, position, text,
           text_digest, occurred_at, lexemes, length,
           CASE WHEN of_card THEN {CARD_BLOCK} ELSE {packing.OPEN_BLOCK} END
    FROM new
), to_pack AS (
    INSERT INTO memories_unpackedpassage (workspace_id, memory_id, passage_id)
    SELECT %(workspace)s, %(memory)s, id FROM new
)
INSERT INTO memories_vector (workspace_id, memory_id, passage_id, model, draw, attempts)
SELECT %(workspace)s, %(memory)s, id, '', draw, 0 FROM new
"""

_REMOVE_PASSAGES = f"""
WITH gone AS (
    DELETE FROM memories_passage
    WHERE {IN_MEMORY} AND event_id = ANY(%(events)s::uuid[])
    RETURNING id, thread_id, position, length, block, lexemes
), vectors AS (
    DELETE FROM memories_vector
    WHERE {IN_MEMORY} AND passage_id = ANY(ARRAY(SELECT id FROM gone))
), unpacked AS (
    DELETE FROM memories_unpackedpassage
    WHERE {IN_MEMORY} AND passage_id = ANY(ARRAY(SELECT id FROM gone))
    RETURNING passage_id
), packed AS (
    SELECT * FROM gone WHERE id NOT IN (SELECT passage_id FROM unpacked)
), threads AS (
    UPDATE memories_thread t SET length = t.length - lost.length
    FROM (SELECT thread_id, sum(length) AS length FROM gone GROUP BY 1) lost
    WHERE t.workspace_id = %(workspace)s AND t.id = lost.thread_id
), totals AS (
    UPDATE memories_searchstate s
    SET passages = s.passages - lost.passages, threads = s.threads - lost.threads,
        length = s.length - lost.length
    FROM (SELECT {TOTALS} FROM packed) lost
    WHERE s.workspace_id = %(workspace)s AND s.memory_id = %(memory)s
)
SELECT block, array_agg(DISTINCT id), array_agg(DISTINCT lexeme)
FROM packed, unnest(tsvector_to_array(lexemes)) lexeme GROUP BY block
"""


def place_in_threads(memory: Memory, events: Sequence[Event], drafts: Drafts) -> dict[int, int]:
    """Give each event its thread. Returns the position of each thread's first new passage."""
    added: dict[str, list[Draft]] = defaultdict(list)
    last_at: dict[str, datetime] = {}
    for event in events:
        added[key := _thread_key(event)] += drafts.get(event.id, ())
        if key.startswith(SESSION):
            last_at[key] = max(event.occurred_at, last_at.get(key, event.occurred_at))
    growth = [
        {
            "key": key,
            "passages": len(own),
            "length": sum(draft.length for draft in own),
            "last_at": last_at.get(key),
        }
        for key, own in added.items()
    ]
    threads = memory.run(_GROW_THREADS, growth=sql.records(growth))
    if not threads:
        raise no_such_memory()
    ids = {key: thread for key, thread, _ in threads}
    for event in events:
        event.thread_id = ids[_thread_key(event)]
    return {thread: passages - len(added[key]) for key, thread, passages in threads}


def add_passages(
    memory: Memory, events: Sequence[Event], drafts: Drafts, first_positions: Mapping[int, int]
) -> None:
    memory.run(_ADD_PASSAGES, passages=sql.records(_rows(events, drafts, dict(first_positions))))


def remove_passages(memory: Memory, event_ids: Sequence[UUID]) -> None:
    """Hold the memory's lock."""
    gone = memory.run_once(_REMOVE_PASSAGES, events=sql.array(event_ids))
    for block, passages, lexemes in gone:
        packing.strike_out(memory, block, passages, lexemes)


def _rows(
    events: Iterable[Event], drafts: Drafts, positions: dict[int, int]
) -> Iterator[dict[str, object]]:
    for event in events:
        shared = {
            "event": event.id,
            "thread": event.thread_id,
            "text_digest": text_digest(event),
            "occurred_at": event.occurred_at,
            "of_card": event.kind in CARD_KINDS,
        }
        for draft in drafts[event.id]:
            yield shared | vars(draft) | {"position": positions[event.thread_id]}
            positions[event.thread_id] += 1


def _thread_key(event: Event) -> str:
    in_session = event.session_id and event.kind == Kind.EVENT
    return SESSION + event.session_id if in_session else f"event:{event.id}"
