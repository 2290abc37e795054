"""What a conversation was about and where it took place, read from its first events."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from awareness.core import sql
from memories.events.conversations import SPEAKERS, USER
from memories.handle import IN_MEMORY
from memories.models import Event, Kind, Memory, Thread
from memories.models.events import CHECKPOINT, HOST_SUMMARY
from memories.search.index.passages import SESSION

_OPENING_CHARS = 300

# The kind is left out of the inner query, so that it can only go by the index of sessions.
_FIRST_EVENTS = f"""
SELECT name, id, occurred_at, actor, event_type, source, branch, files
FROM unnest(%(sessions)s::text[]) name, LATERAL (
    SELECT * FROM memories_event WHERE {IN_MEMORY} AND session_id = name
    ORDER BY occurred_at LIMIT %(most)s
) e WHERE kind = '{Kind.EVENT}' ORDER BY occurred_at, id
"""
_OPENINGS = f"""
SELECT id, left(content, {_OPENING_CHARS}) FROM memories_event
WHERE {IN_MEMORY} AND id = ANY(%(events)s::uuid[])
"""


@dataclass(frozen=True)
class Outline:
    id: str
    # How its first prompt begins or, if it has none, its first event.
    opening: str
    began_at: datetime
    hosts: list[str]
    branches: list[str]
    files: list[str]
    # Without checkpoints and hosts' summaries.
    turns: int
    # Whether anybody speaks in it, as opposed to a session of notes.
    is_chat: bool
    # False if it has more events than were read, which may name other files and branches.
    is_whole: bool


def newest_first(memory: Memory) -> QuerySet[Thread]:
    """The threads that are sessions."""
    return memory.rows(Thread).filter(last_at__isnull=False).order_by("-last_at", "key")


def session_of(thread: Thread) -> str:
    return thread.key.removeprefix(SESSION)


def outlines_of(memory: Memory, sessions: Sequence[str], *, most: int) -> dict[str, Outline]:
    """Of those that have any event. Up to `most` events of each are read."""
    read: dict[str, list[Any]] = defaultdict(list)
    event: Any
    for event in memory.load(Event, _FIRST_EVENTS, sessions=list(sessions), most=most + 1):
        read[event.name].append(event)
    firsts = {
        name: next((x for x in events if x.actor == USER), events[0]).id
        for name, events in read.items()
    }
    openings = dict(memory.run(_OPENINGS, events=sql.array(firsts.values())))
    return {
        name: _outline(name, openings.get(firsts[name], ""), events[:most], len(events) <= most)
        for name, events in read.items()
    }


def _outline(name: str, opening: str, events: list[Event], is_whole: bool) -> Outline:
    return Outline(
        name,
        opening,
        events[0].occurred_at,
        hosts=[*dict.fromkeys(x.source for x in events if x.source)],
        branches=[*dict.fromkeys(x.branch for x in events if x.branch)],
        files=[*dict.fromkeys(path for x in events for path in x.files)],
        turns=sum(x.event_type not in (CHECKPOINT, HOST_SUMMARY) for x in events),
        is_chat=any(x.actor in SPEAKERS for x in events),
        is_whole=is_whole,
    )
