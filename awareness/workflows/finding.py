"""What a client gets when it recalls: the events that it names, a search, or else a digest."""

from awareness.accounts.callers import Caller
from awareness.core.ids import parse_id
from awareness.workflows.recalling import digest, recall
from memories.events import timeline
from memories.models import Memory
from memories.search.recall import Hit, Query, Recalled


def find(
    caller: Caller,
    memory: Memory,
    query: Query,
    *,
    agent_role: str = "",
    counts_as_use: bool = True,
) -> Recalled:
    """`agent_role` says whose checkpoint a digest starts with."""
    if ids := query.chosen.ids:
        listed = timeline.list_events(memory, query.chosen, limit=len(ids))
        by_id = {event.id: event for event in listed}
        return Recalled([Hit(by_id[each]) for each in map(parse_id, ids) if each in by_id])
    if not query.text:
        latest = digest(memory, query.chosen, agent_role=agent_role, limit=query.limit)
        return Recalled([Hit(event) for event in latest])
    return recall(caller, memory, query, counts_as_use=counts_as_use)
