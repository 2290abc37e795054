"""/v3/documents."""

from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import Q

from awareness.accounts.callers import Right
from awareness.core import limits
from awareness.core.cleaning import clean_text
from awareness.core.errors import Invalid, Refusal
from awareness.core.ids import parse_id
from awareness.protocol.fields import Events, Input, Strings
from awareness.protocol.requests import uploaded_text
from awareness.supermemory import inputs, shapes
from awareness.supermemory.base import Call, tag_of, writing
from awareness.supermemory.containers import keep_context
from awareness.supermemory.filters import condition_in
from awareness.supermemory.inputs import DocumentInput, PageInput
from awareness.supermemory.locating import locate, locate_all, reachable_events, read_whole
from awareness.supermemory.shapes import Json
from awareness.workflows import documents as writes
from awareness.workflows.forgetting import forget
from billing.quotas import OverLimit
from memories import catalog, documents
from memories.documents import Document
from memories.events.filters import EventFilter
from memories.knowledge import card_queries
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Card, CardVersion, Memory

MOST_IN_BATCH = 600


class BatchInput(Input):
    documents = Events()


class BulkInput(Input):
    ids = Strings(100)


@writing
def add(call: Call) -> Json:
    return add_one(call, call.body)


@writing
def add_file(call: Call) -> Json:
    name, text = uploaded_text(call.request)
    form = {clean_text(key): clean_text(str(value)) for key, value in call.request.POST.items()}
    return add_one(call, {**form, "content": text}, title=name)


@writing
def add_batch(call: Call) -> Json:
    items, results = BatchInput.parse_untyped(call.body).get("documents", []), []
    if not 0 < len(items) <= MOST_IN_BATCH:
        raise Invalid(f"documents: give 1 to {MOST_IN_BATCH}.")
    bodies = [each if isinstance(each, dict) else {"content": each} for each in items]
    for body in bodies:
        own_tag = body.get("containerTag") or body.get("containerTags")
        shared = {
            x: y for x, y in call.body.items() if not (own_tag and x.startswith("containerTag"))
        }
        try:
            with transaction.atomic():
                results.append(add_one(call, shared | body))
        except OverLimit:
            raise
        except Refusal as refusal:
            results.append({"id": "", "status": "error", "error": refusal.message})
    failed = sum("error" in each for each in results)
    return {"results": results, "success": len(results) - failed, "failed": failed}


def add_one(call: Call, body: Any, title: str = "") -> Json:
    given = DocumentInput.parse_untyped(body)
    if not given.get("content"):
        raise Invalid("content: required.")
    writer = replace(call, body=body).writer()
    keep_context(writer, given.get("entityContext"))
    thread_id = writes.add_document(writer, replace(inputs.new_document(given), title=title))
    return {"id": shapes.document_id(thread_id), "status": "done"}


def listing(call: Call) -> Json:
    """With no tag, of every memory that the key reaches."""
    given = PageInput.parse_untyped(call.body)
    memories = call.readable() if call.tags else list(catalog.list_memories(call.caller))
    found, total = read_page(call, memories, given)
    tags = {memory.id: [tag_of(memory)] for memory in memories}
    rows = [
        shapes.describe_document(x, with_content=given["includeContent"])
        | {"containerTags": tags[x.first.memory_id]}
        for x in found
    ]
    return {"memories": rows, "pagination": shapes.pagination(given["page"], given["limit"], total)}


def read_page(
    call: Call, memories: list[Memory], given: dict[str, Any]
) -> tuple[list[Document], int]:
    workspace_id, condition = call.caller.workspace_id, condition_in(call.body)
    if not memories:
        return [], 0
    events = documents.standing_events(workspace_id, memories)
    threads = documents.threads_of(events.filter(condition))
    page = list(
        threads.order_by(*inputs.ordering(given, "created", "updated", "thread"))[
            inputs.bounds(given)
        ]
    )
    room = (
        limits.REQUEST_BYTES // max(len(page), 1)
        if given["includeContent"]
        else 4 * shapes.SUMMARY_CHARS
    )
    return documents.read_documents(workspace_id, events, page, room), threads.count()


def none_in_progress(call: Call) -> Json:
    return {"documents": [], "totalCount": 0}


def read(call: Call, document_id: str) -> Json:
    memory, thread_id = locate(call, document_id)
    document = read_whole(memory, thread_id)
    drawn = writes.cards_from(memory, EventFilter().apply(memory).filter(thread=thread_id))
    facts = shapes.as_facts(
        list(card_queries.current_cards(memory).filter(id__in=drawn).order_by("id"))
    )
    return shapes.describe_document(document, with_content=True) | {
        "containerTags": [tag_of(memory)],
        "source": document.first.source or None,
        "raw": None,
        "dreamingStatus": "done",
        "latestRevision": 1,
        "memories": [fact.describe() for fact in facts],
    }


@writing
def change(call: Call, document_id: str) -> Json:
    given = DocumentInput.parse_untyped(call.body)
    memory, thread_id = locate(call, document_id)
    # The lock first, so that what is read still holds when it is rewritten.
    writer = KnowledgeWriter(call.caller, memory)
    document = read_whole(memory, thread_id)
    if call.tags and call.readable() != [memory]:
        raise Invalid("containerTag: a document cannot move. Add it there, and delete it here.")
    was = shapes.describe_document(document, with_content=True)
    kept = {
        name: was[name] for name in ("content", "metadata", "filepath", "taskType") if was[name]
    }
    new = replace(
        inputs.new_document(kept | {x: y for x, y in given.items() if y != ""}),
        title=document.first.title,
    )
    is_reference = was["taskType"] == "superrag"
    reworded = new.text != was["content"] or (new.kind == writes.REFERENCE) != is_reference
    if new.occurred_at and not reworded and len(document.events) > 1:
        raise Invalid("documentDate: this document has several parts, each with its own date.")
    if reworded or new.occurred_at:
        writes.rewrite(writer, document, new)
    elif {"metadata", "filepath"} & call.body.keys():
        writes.relabel(writer, document, new.metadata)
    if new.name:
        writes.rename(writer, document, new.name)
    return {"id": was["id"], "status": "done"}


@writing
def delete(call: Call, document_id: str) -> None:
    """A plugin also sends the id of a memory or of a chunk here, and then means only that."""
    call.caller.require(Right.DELETE)
    workspace_id, named = call.caller.workspace_id, parse_id(document_id)
    visible = catalog.list_memories(call.caller)
    versions = CardVersion.objects.of(workspace_id).filter(id=named).values("card")
    cards = Card.objects.of(workspace_id).filter(
        Q(id=named) | Q(id__in=versions), memory__in=visible
    )
    if row := cards.first() or reachable_events(call).filter(id=named).first():
        forget(call.caller, row.memory, EventFilter(ids=[str(row.id)]))
    else:
        memory, thread_id = locate(call, document_id)
        writes.delete_threads(KnowledgeWriter(call.caller, memory), [thread_id])


@writing
def delete_many(call: Call) -> Json:
    call.caller.require(Right.DELETE)
    ids, condition = BulkInput.parse_untyped(call.body).get("ids", []), condition_in(call.body)
    if call.body.get("ids") == []:
        raise Invalid("ids: empty. Leave it out to delete by containerTags or filepath alone.")
    if not (ids or call.tags or condition):
        raise Invalid("Give ids, containerTags or filepath. With none, it would delete everything.")
    memories = call.readable() if call.tags else list(catalog.list_memories(call.caller))
    named = locate_all(call, ids)
    errors = [{"id": x, "error": y.message} for x, y in named.items() if isinstance(y, Refusal)]
    places = {place for place in named.values() if not isinstance(place, Refusal)}
    if condition or not ids:
        events = reachable_events(call).filter(condition, memory__in=memories)
        events = events.filter(thread__in=[thread for _, thread in places]) if ids else events
        places = set(events.values_list("memory", "thread").distinct())
    deleted = 0
    # Always in one order, since each memory is locked in turn.
    for memory in sorted(memories, key=lambda each: each.id):
        if threads := [thread for memory_id, thread in places if memory_id == memory.id]:
            writes.delete_threads(KnowledgeWriter(call.caller, memory), threads)
            deleted += len(threads)
    return {
        "success": not errors,
        "deletedCount": deleted,
        "errors": errors,
        "containerTags": call.tags,
    }
