"""Find the document that a client names."""

from collections import defaultdict
from uuid import UUID

from django.db.models import QuerySet

from awareness.core.errors import Invalid, NotFound, Refusal
from awareness.supermemory import shapes
from awareness.supermemory.base import Call
from memories import catalog, documents
from memories.documents import Document
from memories.models import Event, Kind, Memory

# The ids of a memory and of a thread in it.
Place = tuple[UUID, int]


def reachable_events(call: Call) -> QuerySet[Event]:
    visible = catalog.list_memories(call.caller)
    return Event.objects.of(call.caller.workspace_id).filter(memory__in=visible, kind=Kind.EVENT)


def locate_all(call: Call, ids: list[str]) -> dict[str, Place | Refusal]:
    """Where each document is: by its id or, failing that, by its customId."""
    events, found = reachable_events(call), defaultdict(list)
    threads = {each: shapes.thread_in(each) for each in ids}
    by_id = events.filter(thread__in=[*filter(None, threads.values())])
    memory_of = dict(by_id.values_list("thread", "memory").distinct())
    for each, thread in threads.items():
        if thread in memory_of:
            found[each].append((memory_of[thread], thread))
    if names := threads.keys() - found.keys():
        named = events.filter(memory__in=call.readable()) if call.tags else events
        rows = named.filter(session_id__in=names).values_list("session_id", "memory", "thread")
        for name, memory_id, thread in rows.distinct():
            found[name].append((memory_id, thread))
    return {each: _only(found[each]) for each in ids}


def _only(places: list[Place]) -> Place | Refusal:
    if len(places) > 1:
        return Invalid("Documents under several tags have this customId. Use the document's id.")
    return places[0] if places else _no_such_document()


def locate(call: Call, document_id: str) -> tuple[Memory, int]:
    if isinstance(place := locate_all(call, [document_id])[document_id], Refusal):
        raise place
    return catalog.access_memory(call.caller, place[0]), place[1]


def read_whole(memory: Memory, thread_id: int) -> Document:
    if (document := documents.read_threads(memory, [thread_id]).get(thread_id)) is None:
        raise _no_such_document()
    return document


def _no_such_document() -> NotFound:
    return NotFound("No such document. It may have been deleted or forgotten.")
