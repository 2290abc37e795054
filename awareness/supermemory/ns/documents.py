"""/ns/{namespace}/document."""

from dataclasses import replace
from typing import Self

from django.db.models import Q

from awareness.core.errors import Refusal
from awareness.protocol.requests import uploaded_text
from awareness.supermemory import documents as older
from awareness.supermemory import shapes
from awareness.supermemory.base import Call, writing
from awareness.supermemory.inputs import DocumentInput
from awareness.supermemory.ns.base import (
    IdsInput,
    describe_chunk,
    describe_document,
    in_namespace,
    included,
    with_system,
)
from awareness.supermemory.shapes import Json
from awareness.supermemory.store import documents, facts
from awareness.supermemory.store.documents import Addition
from awareness.supermemory.store.locating import locate, locate_all, read_whole


class NewDocumentInput(DocumentInput):
    @classmethod
    def parse(cls, data: object, *, within: str = "") -> Self:
        """What was the customId is the id here."""
        renamed = {**data, "customId": data.get("id")} if isinstance(data, dict) else data
        return super().parse(renamed, within=within)


class BatchInput(older.BatchInput):
    def one(self, fields: Json) -> Addition:
        """A document cannot name another namespace."""
        tag = {"containerTag": self._raw["containerTag"], "containerTags": None}
        return NewDocumentInput.parse(fields | tag).addition()


@in_namespace
@writing
def add(call: Call) -> Json:
    return shapes.stored(documents.add(call.caller, call.parse(NewDocumentInput).addition()))


add_file = in_namespace(older.add_file)
change = in_namespace(older.change)


@in_namespace
def add_batch(call: Call) -> Json:
    reply = older.add_all(call, call.parse(BatchInput))
    return {"count": reply.pop("success"), **reply}


@in_namespace
def read(call: Call, document_id: str) -> Json:
    memory, thread_id = locate(call.tags(), document_id)
    document, wanted = read_whole(memory, thread_id), included(call)
    reply = describe_document(document, with_content=True)
    if "chunks" in wanted:
        reply["chunks"] = [describe_chunk(each, n) for n, each in enumerate(document.events)]
    if "memories" in wanted:
        drawn = facts.drawn_from(memory, thread_id)
        reply["memories"] = [with_system(shapes.describe_fact(each)) for each in drawn]
    return reply


@in_namespace
@writing
def replace_with_file(call: Call, document_id: str) -> Json:
    """Metadata that is not given again is dropped."""
    (title, text), given = uploaded_text(call.request), call.parse(DocumentInput)
    wanted = replace(given.change(), text=text, title=title, metadata=given.metadata or {})
    return shapes.stored(documents.change(call.tags(), document_id, wanted))


@in_namespace
@writing
def change_file(call: Call, document_id: str) -> Json:
    title, text = uploaded_text(call.request) if "file" in call.request.FILES else ("", "")
    wanted = replace(call.parse(DocumentInput).change(), text=text, title=title)
    return shapes.stored(documents.change(call.tags(), document_id, wanted))


@in_namespace
def delete(call: Call) -> Json:
    deleted, refused = documents.delete_many(call.tags(), call.parse(IdsInput).named(), Q())
    errors = [{"id": each, "error": refusal.message} for each, refusal in refused.items()]
    return call.with_notice({"count": deleted, "errors": errors})


@in_namespace
def count_memories(call: Call) -> Json:
    """A document that is not there is left out."""
    places = locate_all(tags := call.tags(), call.parse(IdsInput).named())
    threads = {each: place[1] for each, place in places.items() if not isinstance(place, Refusal)}
    counts = facts.count_drawn(tags, [*threads.values()])
    return {"counts": [{"id": each, "memoryCount": counts[x]} for each, x in threads.items()]}
