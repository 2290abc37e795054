"""Where each board stands. Plain SQL, since the web server imports this before any model."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from awareness.core import sql
from awareness.core.cleaning import parse_json

# Redis carries the id of each memory whose board has changed.
CHANNEL = "boards"

_READ = """
SELECT m.id, statement_timestamp(), coalesce(b.last_entry, 0), coalesce(b.last_ready, 0),
       coalesce(b.totals, '{}')::text,
       EXISTS (SELECT FROM squads_task
               WHERE memory_id = m.id AND lease_expires_at <= statement_timestamp())
FROM memories_memory m LEFT JOIN squads_board b ON b.memory_id = m.id
WHERE m.id = ANY(%s::uuid[])
"""


@dataclass
class State:
    # By the database's clock, which is the only one that leases go by.
    now: datetime
    last_entry: int
    last_ready: int
    totals: Counter[str]
    has_lapsed_lease: bool


def read_states(memory_ids: list[UUID]) -> dict[UUID, State]:
    return {
        memory_id: State(now, last_entry, last_ready, Counter(parse_json(totals)), lapsed)
        for memory_id, now, last_entry, last_ready, totals, lapsed in sql.run(_READ, [memory_ids])
    }
