"""What an agent is told at the start of a session."""

from dataclasses import dataclass, replace

from memories import events
from memories.filters import EventFilter
from memories.models import Memory
from memories.search.recall import Query, Recalled, recall

# Nobody asked for these hits, so only confident ones are worth the model's attention.
LEAST_SCORE = 0.5


@dataclass(frozen=True)
class Briefing:
    days: list[events.Day]
    sessions: list[events.Session]
    relevant: Recalled | None


def brief(memory: Memory, chosen: EventFilter, *, query: str, days: int, sessions: int) -> Briefing:
    relevant = None
    if query:
        recalled = recall(memory, Query(query, chosen=chosen))
        confident = [hit for hit in recalled.hits if (hit.score or 0) >= LEAST_SCORE]
        relevant = replace(recalled, hits=confident)
    return Briefing(
        events.recent_days(memory, chosen, days=days),
        events.recent_sessions(memory, chosen, limit=sessions),
        relevant,
    )
