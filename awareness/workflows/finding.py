"""What a client gets when it recalls: the events that it names, a search, or else a digest."""

from dataclasses import replace

from awareness.accounts.callers import Caller
from awareness.core.ids import parse_id
from awareness.workflows import preferences
from awareness.workflows.recalling import digest, recall
from memories import personal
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
    """Ids and searches reach the caller's personal memory too, if the caller may open it.

    `agent_role` says whose checkpoint a digest starts with.
    """
    found = _find_in(caller, memory, query, agent_role, counts_as_use)
    if not caller.personal:
        return found
    label = preferences.PERSONAL if memory.is_personal else preferences.PROJECT
    found = replace(found, hits=[replace(hit, memory=label) for hit in found.hits])
    if memory.is_personal or (own := personal.handle_of(caller)) is None:
        return found
    if ids := query.chosen.ids:
        named = [replace(hit, memory=preferences.PERSONAL) for hit in _named(own, query)]
        order = [*map(parse_id, ids)]
        hits = sorted([*found.hits, *named], key=lambda hit: order.index(hit.event.id))
        return replace(found, hits=hits)
    if not (query.text and (theirs := preferences.search(caller, query)).hits):
        return found
    hits = preferences.merged(found.hits, theirs.hits, query.limit)
    return replace(found, hits=hits, lexemes=theirs.lexemes | found.lexemes)


def _named(memory: Memory, query: Query) -> list[Hit]:
    listed = timeline.list_events(memory, query.chosen, limit=len(ids := query.chosen.ids))
    by_id = {event.id: event for event in listed}
    return [Hit(by_id[each]) for each in map(parse_id, ids) if each in by_id]


def _find_in(
    caller: Caller, memory: Memory, query: Query, agent_role: str, counts_as_use: bool
) -> Recalled:
    if query.chosen.ids:
        return Recalled(_named(memory, query))
    if not query.text:
        latest = digest(memory, query.chosen, agent_role=agent_role, limit=query.limit)
        return Recalled([Hit(event) for event in latest])
    return recall(caller, memory, query, counts_as_use=counts_as_use)
