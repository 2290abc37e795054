"""Namespaces themselves, and the organisation that holds them."""

from awareness.core.errors import Invalid
from awareness.core.timestamps import timestamp
from awareness.protocol.fields import Count, Input, Text
from awareness.supermemory import shapes
from awareness.supermemory.base import Call, writing
from awareness.supermemory.containers import CONTEXT_CHARS
from awareness.supermemory.inputs import PageInput
from awareness.supermemory.ns.base import in_namespace
from awareness.supermemory.shapes import Json
from awareness.supermemory.store.listing import count_contents, list_tags
from awareness.supermemory.store.tags import CONTEXT, keep_context, tag_of
from memories import catalog
from memories.models import Memory


class ListInput(PageInput):
    # Each namespace's contents are counted.
    limit = Count(1, 100, default=10)
    q = Text()


class ChangeInput(Input):
    supportingContext = Text(max_length=CONTEXT_CHARS)

    def context(self) -> str | None:
        """An empty one or a null takes the stored one away."""
        return self.supportingContext if "supportingContext" in self._raw else None


def listing(call: Call) -> Json:
    given = call.parse(ListInput)
    memories, total = list_tags(call.caller, given.q, page := given.wanted())
    rows = []
    for memory in memories:
        documents, facts = count_contents(call.caller, memory)
        about = {"id": str(memory.id), "description": memory.description or None}
        rows.append(_describe(memory) | about | {"documentCount": documents, "memoryCount": facts})
    return {"namespaces": rows, "pagination": shapes.pagination(page, total)}


@in_namespace
def read(call: Call) -> Json:
    return _describe(call.tags().existing())


@in_namespace
@writing
def change(call: Call) -> Json:
    context = call.parse(ChangeInput).context()
    return _describe(keep_context(call.tags().writer(), context))


@in_namespace
@writing
def delete(call: Call) -> Json:
    if isinstance(call.body, dict) and call.body.get("moveTo") is not None:
        raise Invalid(
            "moveTo: this server cannot move a namespace, so nothing was deleted. "
            "Export its memory and import that into the other, then delete it."
        )
    memory = call.tags().existing()
    documents, facts = count_contents(call.caller, memory)
    catalog.delete_memory(call.caller, memory.id)
    counts = {"deletedDocumentsCount": documents, "deletedMemoriesCount": facts}
    return {"status": "deleted", "namespace": tag_of(memory), **counts}


def read_organization(call: Call) -> Json:
    count = catalog.list_memories(call.caller).count()
    return {"organizationalContext": None, "namespaceCount": count}


def no_buckets(call: Call, namespace: str) -> Json:
    return {"buckets": {}}


def no_connectors(call: Call, namespace: str = "") -> Json:
    return {"connectors": [], "pagination": shapes.pagination(call.parse(PageInput).wanted(), 0)}


def _describe(memory: Memory) -> Json:
    times = {"createdAt": timestamp(memory.created_at), "updatedAt": timestamp(memory.updated_at)}
    context = memory.config.get(CONTEXT) or None
    return {"namespace": tag_of(memory), "supportingContext": context, "system": times}
