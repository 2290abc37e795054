"""Find the document that a client names."""

from collections import defaultdict
from uuid import UUID

from awareness.core.errors import Invalid, NotFound, Refusal
from awareness.core.redaction import forms_of
from awareness.supermemory.store.reading import Document, read_threads, thread_in
from awareness.supermemory.store.tags import Tags
from memories import catalog
from memories.models import Memory

# The ids of a memory and of a thread in it.
Place = tuple[UUID, int]


def locate_all(tags: Tags, ids: list[str]) -> dict[str, Place | Refusal]:
    """Where each document is: by its id or, failing that, by its customId."""
    events, found = tags.reachable_events(), defaultdict(list)
    threads = {each: thread_in(each) for each in ids}
    by_id = events.filter(thread__in=[*filter(None, threads.values())])
    memory_of = dict(by_id.values_list("thread", "memory").distinct())
    for each, thread in threads.items():
        if thread in memory_of:
            found[each].append((memory_of[thread], thread))
    if names := threads.keys() - found.keys():
        named = events.filter(memory__in=tags.memories()) if tags.names else events
        sent = {form: name for name in names for form in forms_of(name)}
        rows = named.filter(session_id__in=sent).values_list("session_id", "memory", "thread")
        for stored, memory_id, thread in rows.distinct():
            found[sent[stored]].append((memory_id, thread))
    return {each: _only(found[each]) for each in ids}


def _only(places: list[Place]) -> Place | Refusal:
    if len(places) > 1:
        return Invalid("Documents under several tags have this customId. Use the document's id.")
    return places[0] if places else _no_such_document()


def locate(tags: Tags, document_id: str) -> tuple[Memory, int]:
    if isinstance(place := locate_all(tags, [document_id])[document_id], Refusal):
        raise place
    return catalog.access_memory(tags.caller, place[0]), place[1]


def read_whole(memory: Memory, thread_id: int) -> Document:
    if (document := read_threads(memory, [thread_id]).get(thread_id)) is None:
        raise _no_such_document()
    return document


def _no_such_document() -> NotFound:
    return NotFound("No such document. It may have been deleted or forgotten.")
