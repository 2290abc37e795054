"""Which workers are alive. Each says so every few seconds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from uuid import UUID

from awareness.accounts.callers import Caller, Right
from memories.handle import IN_MEMORY, no_such_memory
from memories.models import Memory
from squads.models import Worker

ALIVE_FOR = timedelta(seconds=35)
# No lease lasts longer.
KEPT_FOR = timedelta(days=1)

_TERMS = ("roles", "acts_as", "agent", "machine", "merges", "only_from")
# A dead worker is remembered only while it holds a task, to say why that is stuck.
_SEEN = f"""
WITH dead AS (
    DELETE FROM squads_worker WHERE {IN_MEMORY} AND id IN (
        SELECT id FROM squads_worker w
        WHERE {IN_MEMORY} AND process_id <> %(process)s AND last_seen < now() - %(alive_for)s
            AND NOT EXISTS (
                SELECT FROM squads_task
                WHERE {IN_MEMORY} AND lease_expires_at IS NOT NULL AND holder_role = ANY(w.roles)
            )
        FOR UPDATE SKIP LOCKED
    )
)
INSERT INTO squads_worker
    (workspace_id, memory_id, process_id, first_seen, last_seen, {", ".join(_TERMS)})
SELECT %(workspace)s, %(memory)s, %(process)s, statement_timestamp(), statement_timestamp(),
       %(roles)s::text[], %(acts_as)s, %(agent)s, %(machine)s, %(merges)s, %(only_from)s::uuid[]
FROM memories_memory WHERE workspace_id = %(workspace)s AND id = %(memory)s FOR KEY SHARE
ON CONFLICT (memory_id, process_id, workspace_id)
DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in ("last_seen", *_TERMS))}
RETURNING id
"""


@dataclass(frozen=True)
class Terms:
    """What a worker is, and which tasks it takes."""

    roles: list[str]
    acts_as: str = ""
    agent: str = ""
    machine: str = ""
    merges: bool = False
    only_from: Sequence[UUID] = ()


def note_alive(caller: Caller, memory: Memory, process_id: UUID, terms: Terms) -> None:
    caller.require(Right.WRITE)
    said = memory.redact(asdict(terms)) | {"only_from": [*terms.only_from]}
    if not memory.run(_SEEN, process=process_id, alive_for=ALIVE_FOR, **said):
        raise no_such_memory()


def note_stopped(caller: Caller, memory: Memory, process_id: UUID) -> None:
    caller.require(Right.WRITE)
    memory.rows(Worker).filter(process_id=process_id).delete()
