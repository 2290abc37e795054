"""Decide which incoming events were seen before.

A repeat has the same user and external id; failing that, the same session, user, actor, supplied
time and text within ten minutes. Similar text is never a repeat.

Two writers of one new event both find no original. Each gives it the same `occurrence`, so a
unique index refuses the second, who looks again.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from awareness.core import sql
from awareness.core.ids import digest_id
from memories.handle import IN_MEMORY
from memories.models import Event, Memory, Tombstone

WINDOW = timedelta(minutes=10)

# Version 0.1.0 left the user out of the identity of an external id, so that one is tried too.
_SEEN = f"""
SELECT own, seen.* FROM unnest(%(own)s::uuid[], %(tried)s::uuid[]) wanted (own, identity), LATERAL (
    SELECT id, false AS deleted, occurrence, user_id,
           external_id <> '' OR (%(by_text)s AND recorded_at > %(since)s) AS counts
    FROM memories_event WHERE workspace_id = %(workspace)s AND identity = wanted.identity
    UNION ALL
    SELECT id, true, NULL, NULL, of_user OR identity = own FROM memories_tombstone
    WHERE {IN_MEMORY} AND identity = wanted.identity
    OFFSET 0
) seen ORDER BY id
"""

# Among the given events, those after which another speaker said something new.
_ANSWERED = """
SELECT e.id FROM memories_event e
WHERE e.workspace_id = %(workspace)s AND e.id = ANY(%(ids)s::uuid[]) AND EXISTS (
    SELECT FROM memories_event later
    WHERE later.workspace_id = e.workspace_id AND later.memory_id = e.memory_id
      AND later.session_id = e.session_id
      AND later.occurred_at > e.occurred_at AND later.recorded_at > e.recorded_at
      AND later.actor NOT IN (e.actor, '') AND later.id <> ALL(%(ids)s::uuid[])
)
"""


@dataclass(frozen=True)
class Original:
    id: UUID
    deleted: bool = False


def identify(events: Sequence[Event]) -> None:
    """Give each event its identity."""
    said: Counter[tuple[object, ...]] = Counter()
    for event in events:
        parts: tuple[object, ...] = (event.external_id, *filter(None, [event.user_id]))
        if not event.external_id:
            time = event.occurred_at.timestamp() if event.time_supplied else None
            parts = (event.session_id, event.user_id, event.actor, time, event.title, event.content)
            # The second "yes" of a transcript is a turn of its own, and so again on a retry.
            if event.session_id:
                said[parts] += 1
            parts += (said[parts],)
        event.identity = digest_id(event.memory_id, *parts)


def deleted_among(memory: Memory, names: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """Each is a user and an external id."""
    own = {x: digest_id(memory.id, x[1], *filter(None, x[:1])) for x in names}
    former = {x: digest_id(memory.id, x[1]) for x in names}
    graves = memory.rows(Tombstone).filter(identity__in={*own.values(), *former.values()})
    of_user = dict(graves.values_list("identity", "of_user"))
    return {x for x in names if own[x] in of_user or of_user.get(former[x])}


def find_originals(
    memory: Memory, events: Sequence[Event], *, by_text: bool
) -> dict[UUID, Original]:
    """Map identities to the stored or deleted events that have them, and number the others."""
    users = {event.identity: event.user_id for event in events}
    tried = [(each, each) for each in users]
    named = (event for event in events if event.external_id and event.user_id)
    tried += [(event.identity, digest_id(memory.id, event.external_id)) for event in named]
    rows = memory.run(
        _SEEN,
        own=sql.array(own for own, _ in tried),
        tried=sql.array(identity for _, identity in tried),
        by_text=by_text,
        since=events[0].recorded_at - WINDOW,
    )
    originals: dict[UUID, Original] = {}
    occurrences: Counter[UUID] = Counter()
    for identity, event_id, deleted, occurrence, user_id, counts in rows:
        occurrences[identity] = max(occurrences[identity], occurrence or 0)
        if counts and user_id in (None, users[identity]):
            originals[identity] = Original(event_id, deleted)
    for event in events:
        event.occurrence = occurrences[event.identity] + 1 if by_text else None
    # Sent turn by turn, with no times, a second "yes" shows only by the reply in between.
    turns = {
        originals[event.identity].id: event.identity
        for event in events
        if event.identity in originals and _is_bare_turn(event)
    }
    if turns:
        for (answered,) in memory.run_once(_ANSWERED, ids=sql.array(turns)):
            del originals[turns[answered]]
    return originals


def _is_bare_turn(event: Event) -> bool:
    return bool(event.session_id and event.actor) and not (event.external_id or event.time_supplied)
