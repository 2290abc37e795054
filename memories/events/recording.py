"""Store events. They are committed, and findable by keyword, before this returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.core import sql
from awareness.core.fairness import giving_way
from awareness.core.ids import new_id
from billing import metering
from memories import locks
from memories.embedding.queue import wake_embedder
from memories.events import repeats
from memories.handle import no_such_memory
from memories.models import Event, Memory, Scope
from memories.search import index

UPDATED_AT_PRECISION = timedelta(minutes=1)
# Building one statement holds the interpreter, so a long list is stored in short ones.
_EVENTS_PER_INSERT = 50

_COUNT_BY_DAY = """
INSERT INTO memories_daycount AS c (workspace_id, memory_id, stripe, day, events)
SELECT %s, %s, %s, * FROM unnest(%s::date[], %s::int[])
ON CONFLICT (memory_id, day, stripe) DO UPDATE SET events = c.events + excluded.events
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
    # Analysis is the slow part, so it is done before any lock is taken.
    drafts = {event.id: index.draft_passages(event) for event in giving_way(events)}

    ids, outcomes, fresh, notice = [], [], [], ""
    with transaction.atomic():
        memory.lock_to_append()
        locks.lock_events(memory.id, (event.identity for event in events))
        originals = repeats.find_originals(memory, events, by_text=collapse)
        for event in events:
            if original := originals.get(event.identity):
                ids.append(str(original.id))
                outcomes.append(Outcome.DELETED if original.deleted else Outcome.DUPLICATE)
                continue
            if collapse or event.external_id:
                originals[event.identity] = repeats.Original(event.id)
            ids.append(str(event.id))
            outcomes.append(Outcome.WRITTEN)
            fresh.append(event)
        if fresh:
            growth = sum(event.size for event in fresh)
            notice = metering.charge_writes(
                caller, memory.id, len(fresh), growth, past_limits=past_limits
            )
            store(memory, fresh, drafts)
            _count_by_day(memory, fresh)
    return Receipt(ids, list(outcomes), dict(memory.redactions), notice)


def lengthen_events(memory: Memory, again: Sequence[NewEvent]) -> set[str]:
    """Where a stored event's text is only the start of the new one. Hold the whole memory's lock.

    Returns the external ids of those that grew.
    """
    sent = {each.external_id: each.content for each in again}
    stored = memory.rows(Event).exclude(external_id="")
    found = stored.filter(external_id__in=sent)
    return {x.external_id for x in found if lengthen_event(memory, x, sent[x.external_id])}


def lengthen_event(memory: Memory, event: Event, content: str) -> bool:
    if content == event.content:
        return False
    content = memory.redactor().text(content)
    return content.startswith(event.content) and _rewrite(memory, event, content)


def take_over_event(memory: Memory, event: Event, new: NewEvent) -> bool:
    """Give a stored event the new one's external id, metadata and text. Hold the whole lock.

    Returns whether its text changed.
    """
    event.external_id, event.metadata = new.external_id, memory.redact(new.metadata)
    event.identity = repeats.identity_of(memory.id, new.external_id)
    event.save(update_fields=["external_id", "identity", "metadata"])
    return _rewrite(memory, event, memory.redact(new.content))


def _rewrite(memory: Memory, event: Event, content: str) -> bool:
    if content == event.content:
        return False
    metering.count_growth(memory.workspace_id, memory.id, len(content.encode()) - event.size)
    index.remove_passages(memory, [event.id])
    event.content, event.size = content, len(content.encode())
    drafts = {event.id: index.draft_passages(event)}
    index.place_in_threads(memory, [event], drafts)
    index.add_passages(memory, [event], drafts)
    event.save(update_fields=["content", "size"])
    transaction.on_commit(wake_embedder)
    return True


def _build(caller: Caller, memory: Memory, new: NewEvent, now: datetime) -> Event:
    content = memory.redact(new.content)
    return Event(
        id=new.id or new_id(),
        workspace_id=memory.workspace_id,
        memory_id=memory.id,
        content=content,
        size=len(content.encode()),
        title=memory.redact(new.title),
        tags=memory.redact(list(new.tags)),
        metadata=memory.redact(new.metadata),
        scope=new.scope,
        event_type=memory.redact(new.event_type),
        source=memory.redact(new.source),
        actor=memory.redact(new.actor),
        agent_role=memory.redact(new.agent_role),
        # Identifiers stay as they are: redacting them would merge different ones.
        session_id=new.session_id,
        user_id=new.user_id,
        external_id=new.external_id,
        key_id=caller.key_id,
        occurred_at=new.occurred_at or now,
        time_supplied=new.occurred_at is not None,
        recorded_at=new.recorded_at or now,
        indexed=new.indexed,
    )


def store(memory: Memory, events: list[Event], drafts: dict[UUID, list[index.Draft]]) -> None:
    if not index.place_in_threads(memory, events, drafts):
        raise no_such_memory()
    for start in giving_way(range(0, len(events), _EVENTS_PER_INSERT)):
        batch = events[start : start + _EVENTS_PER_INSERT]
        memory.rows(Event).bulk_create(batch)
        index.add_passages(memory, batch, drafts)
    transaction.on_commit(wake_embedder)
    if events[0].recorded_at - memory.updated_at > UPDATED_AT_PRECISION:
        # Skipped when locked, so that writers never queue on the memory's row.
        sql.run(
            """UPDATE memories_memory SET updated_at = now() WHERE id IN
               (SELECT id FROM memories_memory WHERE id = %s FOR NO KEY UPDATE SKIP LOCKED)""",
            [memory.id],
        )


def _count_by_day(memory: Memory, events: list[Event]) -> None:
    days = Counter(event.occurred_at.astimezone(UTC).date() for event in events)
    stripe = locks.stripe_of(events[0].identity)
    sql.run(_COUNT_BY_DAY, [memory.workspace_id, memory.id, stripe, [*days], [*days.values()]])
