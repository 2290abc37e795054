"""Keep the record of what models were told, as ids and scores, with its running totals."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone

from awareness.core import sql
from awareness.core.ids import digest_id
from memories.handle import IN_MEMORY
from memories.models import HostDay, Injection, Memory, Why
from memories.sweeping import memories_of, sweep

logger = logging.getLogger(__name__)

# A hook sends only the two ends of a long prompt, and this much of its start.
PROMPT_CHARS = 3000
_COMPARED_CHARS = 400
_ROWS_PER_STEP = 5000
# The hook waits neither for the disk nor long for a lock. A lost row is the lesser harm.
_IN_HASTE = {"synchronous_commit": "off", "lock_timeout": "100ms"}

# Each of these follows `changes`: injections that come, with a sign of 1, or go, with one of -1.
# They write in the order of their keys, so that two writers cannot wait for each other.
_COUNT_DAYS = f"""
INSERT INTO memories_hostday AS d (workspace_id, memory_id, day, host, kind, times, tokens, last_at)
SELECT %(workspace)s, %(memory)s, (created_at AT TIME ZONE 'UTC')::date, host,
       '{HostDay.Kind.INJECTION}', sum(sign), sum(sign * tokens),
       max(created_at) FILTER (WHERE sign > 0)
FROM changes WHERE tokens > 0 GROUP BY 3, 4 ORDER BY 3, 4
ON CONFLICT (memory_id, day, host, kind, workspace_id) DO UPDATE
SET times = d.times + excluded.times, tokens = d.tokens + excluded.tokens,
    last_at = greatest(d.last_at, excluded.last_at)
"""
_COUNT_CARDS = f"""
INSERT INTO memories_toldcard AS t (workspace_id, memory_id, card_id, times)
SELECT %(workspace)s, %(memory)s, told.id, told.times FROM (
    SELECT id, sum(sign) AS times FROM changes,
        LATERAL (SELECT DISTINCT id FROM jsonb_to_recordset(items) AS item (id uuid)) ids
    GROUP BY 1
) told, LATERAL (SELECT FROM memories_card WHERE {IN_MEMORY} AND id = told.id LIMIT 1) card
ORDER BY 3
ON CONFLICT (card_id, workspace_id) DO UPDATE SET times = t.times + excluded.times
"""
_COUNTED = "created_at, host, tokens, items"
_COLUMNS = [each.attname for each in Injection._meta.concrete_fields]

_KEEP = f"""
WITH earlier AS (
    DELETE FROM memories_injection
    WHERE {IN_MEMORY} AND session_id = %(session)s AND user_id = %(only_user)s
      AND asked_at = %(asked_at)s AND request = %(request)s::uuid
    RETURNING {_COUNTED}
), added AS (
    INSERT INTO memories_injection ({", ".join(_COLUMNS)})
    SELECT {", ".join(_COLUMNS)} FROM json_populate_recordset(NULL::memories_injection, %(rows)s)
    RETURNING {_COUNTED}
), changes AS (
    SELECT 1 AS sign, * FROM added UNION ALL SELECT -1, * FROM earlier
), days AS ({_COUNT_DAYS})
{_COUNT_CARDS}
"""
_TAKE_BACK = f"""
WITH changes AS (
    SELECT -1 AS sign, id AS row_id, {_COUNTED} FROM memories_injection
    WHERE {IN_MEMORY} AND session_id = %(session)s AND user_id = %(only_user)s
      AND request = ANY(%(requests)s::uuid[]) AND NOT unheard
), emptied AS (
    UPDATE memories_injection SET unheard = true, items = '[]', tokens = 0, reminded = false
    WHERE {IN_MEMORY} AND id IN (SELECT row_id FROM changes)
), days AS ({_COUNT_DAYS})
{_COUNT_CARDS}
"""
_DROP = f"""
WITH changes AS (
    DELETE FROM memories_injection WHERE {IN_MEMORY} AND id = ANY(%(rows)s::uuid[])
    RETURNING -1 AS sign, items
)
{_COUNT_CARDS}
"""
_OF_THEIR_SESSIONS = f"""
SELECT i.id, i.session_id, i.prompt FROM memories_injection i
WHERE {IN_MEMORY} AND session_id <> '' AND session_id IN (
    SELECT session_id FROM memories_event WHERE {IN_MEMORY} AND id = ANY(%(events)s::uuid[])
)
"""
_STAYING = f"""
SELECT session_id, array_agg(left(content, {PROMPT_CHARS})) FILTER (WHERE actor = 'user')
FROM memories_event WHERE {IN_MEMORY} AND kind = 'event' AND session_id = ANY(%(sessions)s::text[])
  AND id NOT IN (SELECT unnest(%(events)s::uuid[])) GROUP BY 1
"""


@dataclass(frozen=True)
class Item:
    """One thing that a model was told."""

    # None for a checkpoint, which may have been made for the occasion.
    id: UUID | None
    why: Why
    # A hit's score, or a card's salience, where that is what it was chosen by.
    score: float | None = None
    # There was room only for a part of it.
    partly: bool = False
    # It is in the personal memory of the member who asked.
    personal: bool = False

    @property
    def held(self) -> list[UUID]:
        """Its id, unless it is a note of the working set, whose rest may yet come as a hit."""
        is_owed = self.partly and self.why in (Why.STATE, Why.FLAG, Why.PINNED)
        return [self.id] if self.id and not is_owed else []

    def stored(self) -> dict[str, Any]:
        score = None if self.score is None else round(self.score, 3)
        fields = vars(self) | {"id": self.id and str(self.id), "score": score}
        return {name: x for name, x in fields.items() if x is not None and x is not False}

    @classmethod
    def read(cls, stored: dict[str, Any]) -> Self:
        item_id = UUID(stored["id"]) if "id" in stored else None
        parsed: Any = {"id": item_id, "why": Why(stored["why"])}
        return cls(**stored | parsed)


def kept_since() -> datetime:
    return timezone.now() - timedelta(days=settings.INJECTION_DAYS)


def prompt_digest(session_id: str, redacted: str) -> UUID:
    """A host's event and its transcript space the same words differently."""
    start = "".join(redacted[:PROMPT_CHARS].split())[:_COMPARED_CHARS]
    return digest_id(session_id, start)


def keep(memory: Memory, injection: Injection) -> None:
    """In place of an earlier answer to the same request. It takes one statement and never fails."""
    vars(injection).update(memory.columns, user_id=memory.only_user_id)
    try:
        memory.run_under(
            _IN_HASTE,
            _KEEP,
            rows=sql.records([{name: getattr(injection, name) for name in _COLUMNS}]),
            session=injection.session_id,
            asked_at=injection.asked_at,
            request=injection.request,
        )
    except DatabaseError as error:
        logger.warning("An injection was not recorded: %s", type(error).__name__)


def take_back(memory: Memory, session_id: str, requests: Collection[UUID]) -> None:
    """The hook had given up on these requests by the time that they were answered."""
    memory.run_once(_TAKE_BACK, session=session_id, requests=sql.array(requests))


def going_with(
    memory: Memory, events: Sequence[UUID], names: Mapping[str, Sequence[str]]
) -> list[UUID]:
    """The records that go with these events, or with the conversations or users of these names.

    A prompt takes its own along, and a conversation's last event takes all that are left.
    """
    named = {f"{name}__in": values for name, values in names.items()}
    going = set(
        memory.rows(Injection).filter(**named).values_list("id", flat=True) if named else ()
    )
    ids = sql.array(events)
    if records := memory.run_once(_OF_THEIR_SESSIONS, events=ids) if events else []:
        sessions = [*{session for _, session, _ in records}]
        staying = {
            session: {None, *(prompt_digest(session, each) for each in prompts or ())}
            for session, prompts in memory.run_once(_STAYING, sessions=sessions, events=ids)
        }
        going |= {row for row, session, prompt in records if prompt not in staying.get(session, ())}
    return list(going)


def drop(memory: Memory, ids: Collection[UUID]) -> None:
    """The days' totals stay, since they say nothing of any conversation."""
    if ids:
        memory.run_once(_DROP, rows=sql.array(ids))


def drop_expired() -> bool:
    """Return whether to come back at once."""
    since, is_more = kept_since(), False

    def drop_some(memory: Memory) -> None:
        nonlocal is_more
        expired = memory.rows(Injection).filter(created_at__lt=since)
        drop(memory, ids := list(expired.values_list("id", flat=True)[:_ROWS_PER_STEP]))
        is_more |= len(ids) == _ROWS_PER_STEP

    sweep(memories_of(Injection.across_tenants.filter(created_at__lt=since)), drop_some)
    return is_more
