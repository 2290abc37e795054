"""/v3/documents."""

from awareness.core import limits
from awareness.core.errors import Invalid, Refusal, TooLarge
from awareness.protocol.fields import Events, Input, Strings
from awareness.protocol.requests import uploaded_text
from awareness.supermemory import shapes
from awareness.supermemory.base import Call, writing
from awareness.supermemory.inputs import DocumentInput, PageInput
from awareness.supermemory.shapes import Json
from awareness.supermemory.store import documents, facts
from awareness.supermemory.store.documents import Addition
from awareness.supermemory.store.listing import list_documents
from awareness.supermemory.store.locating import locate, read_whole
from awareness.supermemory.store.tags import tag_of

MOST_IN_BATCH = limits.EVENTS_PER_REQUEST
_SHARED_KEYS = frozenset(DocumentInput.fields).union(*DocumentInput.aliases.values())


class BatchInput(Input):
    """The fields beside the list stand for those that a document leaves out."""

    documents = Events()

    def additions(self) -> list[Addition | Refusal]:
        if not 0 < len(self.documents) <= MOST_IN_BATCH:
            raise Invalid(f"documents: give 1 to {MOST_IN_BATCH}.")
        parsed, chars = [], 0
        for entry in self.documents:
            parsed.append(addition := self._addition(entry))
            chars += len(addition.document.text) if isinstance(addition, Addition) else 0
            # A content beside the list counts once for each document that takes it.
            if chars > limits.REQUEST_BYTES:
                raise TooLarge("documents: too much content in all. Send fewer at once.")
        return parsed

    def one(self, fields: Json) -> Addition:
        return DocumentInput.parse(fields).addition()

    def _addition(self, entry: object) -> Addition | Refusal:
        own = entry if isinstance(entry, dict) else {"content": entry}
        shared = {name: self._raw.get(name) for name in _SHARED_KEYS}
        if own.get("containerTag") or own.get("containerTags"):
            shared |= {"containerTag": None, "containerTags": None}
        try:
            return self.one(shared | own)
        except Refusal as refusal:
            return refusal


class BulkInput(Input):
    ids = Strings(100)

    def named(self) -> list[str]:
        if self._raw.get("ids") == []:
            raise Invalid("ids: empty. Leave it out to delete by containerTags or filepath alone.")
        return self.ids


@writing
def add(call: Call) -> Json:
    return shapes.stored(documents.add(call.caller, call.parse(DocumentInput).addition()))


@writing
def add_file(call: Call) -> Json:
    name, text = uploaded_text(call.request)
    addition = call.parse(DocumentInput).addition(title=name, text=text)
    return shapes.stored(documents.add(call.caller, addition))


def add_batch(call: Call) -> Json:
    return add_all(call, call.parse(BatchInput))


def add_all(call: Call, batch: BatchInput) -> Json:
    parsed = batch.additions()
    added = iter(documents.add_many(call.caller, [x for x in parsed if isinstance(x, Addition)]))
    results = [_result(next(added) if isinstance(each, Addition) else each) for each in parsed]
    failed = sum("error" in each for each in results)
    return call.with_notice(
        {"results": results, "success": len(results) - failed, "failed": failed}
    )


def listing(call: Call) -> Json:
    """With no tag, of every memory that the key reaches."""
    given, memories = call.parse(PageInput), call.tags().memories_or_all()
    page, whole = given.wanted(), given.includeContent
    found, total = list_documents(memories, call.condition(), page, whole=whole)
    tags = {memory.id: [tag_of(memory)] for memory in memories}
    rows = [
        shapes.describe_document(x, with_content=whole) | {"containerTags": tags[x.first.memory_id]}
        for x in found
    ]
    return {"memories": rows, "pagination": shapes.pagination(page, total)}


def none_in_progress(call: Call) -> Json:
    return {"documents": [], "totalCount": 0}


def read(call: Call, document_id: str) -> Json:
    memory, thread_id = locate(call.tags(), document_id)
    document = read_whole(memory, thread_id)
    return shapes.describe_document(document, with_content=True) | {
        "containerTags": [tag_of(memory)],
        "source": document.first.source or None,
        "raw": None,
        "dreamingStatus": "done",
        "latestRevision": 1,
        "memories": [shapes.describe_fact(fact) for fact in facts.drawn_from(memory, thread_id)],
    }


@writing
def change(call: Call, document_id: str) -> Json:
    wanted = call.parse(DocumentInput).change()
    return shapes.stored(documents.change(call.tags(), document_id, wanted))


@writing
def delete(call: Call, document_id: str) -> None:
    documents.delete(call.tags(), document_id)


def delete_many(call: Call) -> Json:
    ids, tags = call.parse(BulkInput).named(), call.tags()
    deleted, refused = documents.delete_many(tags, ids, call.condition())
    errors = [{"id": each, "error": refusal.message} for each, refusal in refused.items()]
    reply = {"success": not errors, "deletedCount": deleted, "errors": errors}
    return call.with_notice({**reply, "containerTags": tags.names})


def _result(outcome: int | Refusal) -> Json:
    if isinstance(outcome, Refusal):
        return {"id": "", "status": "error", "error": outcome.message}
    return shapes.stored(outcome)
