"""Store events. They are committed, and findable by keyword, before this returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from functools import partial
from typing import Any
from uuid import UUID

from django.db import DatabaseError, transaction
from django.utils import timezone
from psycopg.errors import DeadlockDetected, UniqueViolation

from awareness.accounts.callers import Caller, Right
from awareness.core import sql
from awareness.core.fairness import giving_way
from awareness.core.ids import new_id
from billing import metering
from memories.embedding.queue import wake_embedder
from memories.events import expiry, repeats
from memories.models import Event, Memory, Scope
from memories.search.drafts import Draft, draft_passages
from memories.search.index import passages

UPDATED_AT_PRECISION = timedelta(minutes=1)
# Building one statement holds the interpreter, so a long list is stored in short ones.
_EVENTS_PER_INSERT = 100
_ATTEMPTS = 3
_AHEAD_CHARS = 16 * 2**20
_IDENTIFIERS = ("session_id", "user_id", "external_id")

_COLUMNS = [each.attname for each in Event._meta.concrete_fields]
# Each connection adds to a day's count of its own, so writers seldom wait for each other.
_INSERT = f"""
WITH added AS (
    INSERT INTO memories_event ({", ".join(_COLUMNS)})
    SELECT {", ".join(_COLUMNS)} FROM json_populate_recordset(NULL::memories_event, %(events)s)
    RETURNING kind, occurred_at
)
INSERT INTO memories_daycount AS c (workspace_id, memory_id, stripe, day, events)
SELECT %(workspace)s, %(memory)s, pg_backend_pid() %% 32, (occurred_at AT TIME ZONE 'UTC')::date,
       count(*)
FROM added WHERE kind = 'event' GROUP BY 4 ORDER BY 4
ON CONFLICT (memory_id, day, stripe, workspace_id) DO UPDATE SET events = c.events + excluded.events
"""
# Skipped when locked, so that writers never queue on the memory's row.
_TOUCH = """
UPDATE memories_memory SET updated_at = now() WHERE workspace_id = %(workspace)s AND id IN (
    SELECT id FROM memories_memory WHERE workspace_id = %(workspace)s AND id = %(memory)s
    FOR NO KEY UPDATE SKIP LOCKED
)
"""


@dataclass(frozen=True)
class NewEvent:
    content: str
    title: str = ""
    tags: Sequence[str] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    scope: str = Scope.TIMELINE
    event_type: str = ""
    source: str = ""
    actor: str = ""
    agent_role: str = ""
    session_id: str = ""
    user_id: str = ""
    external_id: str = ""
    files: Sequence[str] = ()
    commit: str = ""
    branch: str = ""
    occurred_at: datetime | None = None
    indexed: bool = True
    # Only for an event that is put back from an archive.
    id: UUID | None = None
    recorded_at: datetime | None = None


class Outcome(StrEnum):
    WRITTEN = "written"
    DUPLICATE = "duplicate"
    DELETED = "deleted"


@dataclass(frozen=True)
class Receipt:
    """An id and an outcome for each event, in order, and the redactions by kind."""

    ids: list[str]
    outcomes: list[str]
    redactions: dict[str, int]
    notice: str = ""
    # The places of turns that count as deleted because they were too old to keep when they came.
    too_old: Sequence[int] = ()


def record_events(
    caller: Caller,
    memory: Memory,
    new_events: Sequence[NewEvent],
    *,
    collapse: bool = True,
    past_limits: bool = False,
) -> Receipt:
    """Store all of the events or none. With `collapse` off, only external ids mark repeats."""
    caller.require(Right.WRITE)
    if not new_events:
        return Receipt([], [], {})
    now = timezone.now()
    events = [_build(caller, memory, new, now) for new in giving_way(new_events)]
    repeats.identify(events)
    append = partial(_append, caller, memory, events, _drafts_ahead(events), collapse, past_limits)
    for _ in range(_ATTEMPTS - 1):
        try:
            return append()
        except DatabaseError as error:
            # Another writer was storing some of the same events, and has by now finished.
            if not isinstance(error.__cause__, UniqueViolation | DeadlockDetected):
                raise
    return append()


def _drafts_ahead(events: list[Event]) -> dict[UUID, list[Draft]]:
    """Analysis is the slow part, so as much as can be held is done before the lock is taken."""
    drafts, held = {}, 0
    for event in giving_way(events):
        drafts[event.id] = draft_passages(event)
        if (held := held + sum(len(each.lexemes) for each in drafts[event.id])) > _AHEAD_CHARS:
            break
    return drafts


@transaction.atomic
def _append(
    caller: Caller,
    memory: Memory,
    events: list[Event],
    ahead: passages.Drafts,
    collapse: bool,
    past_limits: bool,
) -> Receipt:
    memory.lock_to_append()
    originals = repeats.find_originals(memory, events, by_text=collapse)
    ids: list[str] = []
    outcomes: list[str] = []
    fresh, notice, too_old = [], "", []
    expired = expiry.too_old_among(memory, events)
    for place, event in enumerate(events):
        if original := originals.get(event.identity):
            ids.append(str(original.id))
            outcomes.append(Outcome.DELETED if original.deleted else Outcome.DUPLICATE)
            continue
        if event.id in expired:
            ids.append(str(event.id))
            outcomes.append(Outcome.DELETED)
            too_old.append(place)
            continue
        if collapse or event.external_id:
            originals[event.identity] = repeats.Original(event.id)
        ids.append(str(event.id))
        outcomes.append(Outcome.WRITTEN)
        fresh.append(event)
    if fresh:
        growth = sum(event.size for event in fresh)
        notice = metering.charge_writes(
            caller,
            memory.id,
            len(fresh),
            growth,
            past_limits=past_limits,
            unlisted=memory.is_personal,
        )
        store(memory, fresh, ahead)
    return Receipt(ids, outcomes, dict(memory.redactions), notice, too_old)


def _build(caller: Caller, memory: Memory, new: NewEvent, now: datetime) -> Event:
    said: dict[str, Any] = vars(new) | {"tags": list(new.tags), "files": list(new.files)}
    said["user_id"] = memory.user(new.user_id)
    fields = {k: memory.redact(x) if x and k not in _IDENTIFIERS else x for k, x in said.items()}
    fields |= {name: memory.redact_name(said[name]) for name in _IDENTIFIERS}
    fields |= {
        "id": new.id or new_id(),
        "size": len(fields["content"].encode()),
        "key_id": caller.key_id,
        "occurred_at": new.occurred_at or now,
        "time_supplied": new.occurred_at is not None,
        "recorded_at": new.recorded_at or now,
    }
    return Event(**memory.columns, **fields)


def store(memory: Memory, events: list[Event], ahead: passages.Drafts) -> None:
    """Hold the memory's lock, in either way."""
    if len(events) > _EVENTS_PER_INSERT and (spoken := [x for x in events if x.session_id]):
        # All sessions' threads are locked first and in order, as two long writes could deadlock.
        passages.place_in_threads(memory, spoken, {})
    for start in range(0, len(events), _EVENTS_PER_INSERT):
        batch = events[start : start + _EVENTS_PER_INSERT]
        drafts = {event.id: ahead.get(event.id) or draft_passages(event) for event in batch}
        positions = passages.place_in_threads(memory, batch, drafts)
        rows = ({name: getattr(event, name) for name in _COLUMNS} for event in batch)
        memory.run(_INSERT, events=sql.records(rows))
        passages.add_passages(memory, batch, drafts, positions)
    transaction.on_commit(wake_embedder)
    if events[0].recorded_at - memory.updated_at > UPDATED_AT_PRECISION:
        memory.run(_TOUCH)
