"""Add, change and delete documents."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import Q

from awareness.accounts.bound_keys import require_unbound
from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Invalid, Refusal
from awareness.core.ids import parse_id
from awareness.supermemory.store import facts, writing
from awareness.supermemory.store.locating import locate, locate_all, read_whole
from awareness.supermemory.store.reading import (
    DOCUMENT,
    FILEPATH,
    REFERENCE,
    Document,
    own_metadata,
)
from awareness.supermemory.store.tags import Tags, keep_context, tag_of
from awareness.supermemory.store.writing import NewDocument
from awareness.workflows.forgetting import forget
from billing.quotas import OverLimit
from memories import catalog
from memories.events.filters import EventFilter
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Card

TAGS_UNDER_A_KEY = 500


@dataclass(frozen=True)
class Addition:
    document: NewDocument
    tags: tuple[str, ...]
    # The tag's entityContext, if one came with it.
    context: str | None = None


@dataclass(frozen=True)
class DocumentChange:
    """What is empty or None stays as it is."""

    text: str
    name: str
    metadata: dict[str, Any] | None
    filepath: str
    kind: str
    occurred_at: datetime | None
    title: str = ""


@transaction.atomic
def add(caller: Caller, addition: Addition) -> int:
    """Returns its thread."""
    writer = Tags(caller, addition.tags).writer()
    keep_context(writer, addition.context)
    return writing.add_document(writer, addition.document)


def add_many(caller: Caller, additions: Sequence[Addition]) -> list[int | Refusal]:
    """The thread of each, or why it was refused.

    Each tag has a transaction of its own, so that a batch holds one memory's lock at a time. A
    plan's limit refuses the request if nothing has been stored yet, and otherwise only that tag.
    """
    by_tags: dict[tuple[str, ...], dict[int, Addition]] = defaultdict(dict)
    for place, addition in enumerate(additions):
        by_tags[addition.tags][place] = addition
    _require_room_for_locks(len(by_tags))
    results: dict[int, int | Refusal] = {}
    # In one order all the same, in case a transaction around this one keeps the locks.
    for _, group in sorted(by_tags.items()):
        try:
            with transaction.atomic():
                results |= {place: _attempt(caller, each) for place, each in group.items()}
        except OverLimit as refusal:
            if all(isinstance(each, Refusal) for each in results.values()):
                raise
            results |= dict.fromkeys(group, refusal)
    return [results[place] for place in range(len(additions))]


def change(tags: Tags, document_id: str, wanted: DocumentChange) -> int:
    """Returns its thread."""
    memory, thread_id = locate(tags, document_id)
    # The lock first, so that what is read still holds when it is rewritten.
    writer = KnowledgeWriter(tags.caller, memory)
    document = read_whole(memory, thread_id)
    if tags.names and tags.memories() != [memory]:
        raise Invalid("containerTag: a document cannot move. Add it there, and delete it here.")
    new = _changed(document, wanted)
    if new.name not in ("", document.first.session_id):
        require_unbound(tags.caller, "a document's customId")
    reworded = new.text != document.text or new.kind != _kind(document)
    if new.occurred_at and not reworded and len(document.events) > 1:
        raise Invalid("documentDate: this document has several parts, each with its own date.")
    if reworded or new.occurred_at:
        writing.rewrite(writer, document, new)
    elif wanted.metadata is not None or wanted.filepath:
        writing.relabel(writer, document, new.metadata)
    if new.name:
        writing.rename(writer, document, new.name)
    return thread_id


def delete(tags: Tags, document_id: str) -> None:
    """A plugin also sends the id of a memory or of a chunk here, and then means only that."""
    caller, named = tags.caller, parse_id(document_id)
    caller.require(Right.DELETE)
    cards = tags.rows(Card).filter(
        facts.with_id(caller.workspace_id, document_id), memory__in=catalog.list_memories(caller)
    )
    if row := cards.first() or tags.reachable_events().filter(id=named).first():
        forget(caller, row.memory, EventFilter(ids=[str(row.id)]))
    else:
        memory, thread_id = locate(tags, document_id)
        writing.delete_threads(KnowledgeWriter(caller, memory), [thread_id])


def delete_many(tags: Tags, ids: list[str], condition: Q) -> tuple[int, dict[str, Refusal]]:
    """Returns how many were deleted, and why each of the other ids was not."""
    tags.caller.require(Right.DELETE)
    if not (ids or tags.names or condition):
        raise Invalid("Give ids, containerTags or filepath. With none, it would delete everything.")
    memories, named = tags.memories_or_all(), locate_all(tags, ids)
    places = {place for place in named.values() if not isinstance(place, Refusal)}
    if condition or not ids:
        events = tags.reachable_events().filter(condition, memory__in=memories)
        events = events.filter(thread__in=[thread for _, thread in places]) if ids else events
        places = set(events.values_list("memory", "thread").distinct())
    threads_in = defaultdict(list)
    for memory_id, thread_id in places:
        threads_in[memory_id].append(thread_id)
    _require_room_for_locks(len(threads_in))
    deleted = 0
    # One lock at a time and in one order, as in add_many.
    for memory in sorted(memories, key=tag_of):
        if threads := threads_in[memory.id]:
            with transaction.atomic():
                writing.delete_threads(KnowledgeWriter(tags.caller, memory), threads)
            deleted += len(threads)
    return deleted, {each: place for each, place in named.items() if isinstance(place, Refusal)}


def _require_room_for_locks(tags: int) -> None:
    """Under an Idempotency-Key a request is one transaction, which keeps every lock to its end."""
    if connection.in_atomic_block and tags > TAGS_UNDER_A_KEY:
        most = f"at most {TAGS_UNDER_A_KEY} container tags"
        raise Invalid(f"Idempotency-Key: one request under it can change {most}. Send it in parts.")


def _attempt(caller: Caller, addition: Addition) -> int | Refusal:
    try:
        return add(caller, addition)
    except OverLimit:
        raise
    except Refusal as refusal:
        return refusal


def _changed(document: Document, wanted: DocumentChange) -> NewDocument:
    first = document.first
    metadata = own_metadata(first) if wanted.metadata is None else wanted.metadata
    filepath = wanted.filepath or first.metadata.get(FILEPATH)
    return NewDocument(
        wanted.text or document.text,
        name=wanted.name,
        title=wanted.title or first.title,
        metadata=metadata | ({FILEPATH: filepath} if filepath else {}),
        kind=wanted.kind or _kind(document),
        occurred_at=wanted.occurred_at,
    )


def _kind(document: Document) -> str:
    return REFERENCE if document.first.event_type == REFERENCE else DOCUMENT
