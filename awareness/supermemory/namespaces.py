"""The newer API, under /ns. A namespace is a container tag."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

from awareness.core.errors import Invalid, NotFound
from awareness.protocol.events.summaries import timestamp
from awareness.protocol.fields import Anything, Input, Object, Strings
from awareness.supermemory import shapes
from awareness.supermemory.base import Call, writing
from awareness.supermemory.inputs import DocumentInput, PageInput, QueryInput, checked_tag
from awareness.supermemory.search import elapsed_ms
from awareness.supermemory.shapes import Json
from awareness.supermemory.store import documents, finding
from awareness.supermemory.store.facts import forget_softly
from awareness.supermemory.store.listing import CHUNK_CHARS, list_chunks, list_documents, list_facts
from awareness.supermemory.store.reading import Document, document_id, own_metadata
from memories.models import Card, Event


class NewDocumentInput(DocumentInput):
    @classmethod
    def parse(cls, data: object, *, within: str = "") -> Self:
        """What was the customId is the id here."""
        renamed = {**data, "customId": data.get("id")} if isinstance(data, dict) else data
        return super().parse(renamed, within=within)


class ListInput(PageInput):
    include = Object()


class IdsInput(Input):
    ids = Strings(500)


class DryRunInput(Input):
    # Only JSON's true will do.
    dryRun = Anything()


def in_namespace(handler: Callable[..., Any]) -> Callable[..., Any]:
    def run(call: Call, namespace: str, **arguments: str) -> Any:
        if not isinstance(call.body, dict):
            raise Invalid("body: must be a JSON object.")
        tagged = {**call.body, "containerTag": checked_tag(namespace), "containerTags": None}
        return handler(replace(call, body=tagged), **arguments)

    return run


@in_namespace
@writing
def add(call: Call) -> Json:
    return shapes.stored(documents.add(call.caller, call.parse(NewDocumentInput).addition()))


@in_namespace
def find(call: Call) -> Json:
    started, given = time.monotonic(), call.parse(QueryInput)
    found = finding.find(call.tags(), given.search(call.condition(), "hybrid"))
    include = given.include
    sources = finding.documents_of(found) if include.get("documents") else [None] * len(found)
    results = []
    for each, document in zip(found, sources, strict=True):
        result = _with_system(shapes.describe_result(each, given.searchMode))
        included: Json = {"document": _document(document)} if document else {}
        if include.get("related") and each.fact:
            earlier = shapes.describe_history(each.fact)
            parents = [{**_with_system(version), "relation": "updates"} for version in earlier]
            included["related"] = {"parents": parents, "children": [], "siblings": []}
        result |= {"isLatest": True, "isInference": False}
        results.append(result | ({"included": included} if included else {}))
    return {"results": results, "searchTime": elapsed_ms(started)}


@in_namespace
def profile(call: Call) -> Json:
    parts = finding.profile(call.tags(), call.condition()).items()
    listed = {name: [{"id": each.id, "memory": each.text} for each in part] for name, part in parts}
    return {"profile": {**listed, "buckets": {}}}


@in_namespace
def listing(call: Call, kind: str) -> Json:
    given, tags, condition = call.parse(ListInput), call.tags(), call.condition()
    page, whole = given.wanted(), bool(given.include.get("content"))
    if kind == "documents":
        read, total = list_documents(tags.memories(), condition, page, whole=whole)
        rows = [_document(each, with_content=whole) for each in read]
    elif kind == "memories":
        known, total = list_facts(tags, condition, page)
        rows = [_with_system(shapes.describe_fact(each)) for each in known]
    elif kind == "chunks":
        events, total = list_chunks(tags, condition, page)
        rows = [_chunk(event, position) for position, event in enumerate(events, page.window.start)]
    else:
        raise Invalid("type: must be documents, memories or chunks.")
    empty: Json = {"documents": [], "chunks": [], "memories": []}
    return {**empty, kind: rows, "pagination": shapes.pagination(page, total)}


@in_namespace
@writing
def forget(call: Call) -> Json:
    if not (ids := call.parse(IdsInput).ids):
        raise Invalid("ids: required.")
    tags, matches, errors = call.tags(), [], []
    for each in ids:
        try:
            row = forget_softly(tags, each)
            text = row.text if isinstance(row, Card) else row.content
            matches.append({"id": each, "memory": text[:CHUNK_CHARS]})
        except NotFound as refusal:
            errors.append({"id": each, "error": refusal.message})
    return {"count": len(matches), "matches": matches, "errors": errors}


@in_namespace
def preview_forgetting(call: Call) -> Json:
    if call.parse(DryRunInput).dryRun is not True:
        raise Invalid("dryRun: must be true, since likeness only suggests. Then forget by ids.")
    found = finding.find(call.tags(), call.parse(QueryInput).search(call.condition(), "memories"))
    matches = [{"id": each.fact.id, "memory": each.text} for each in found if each.fact]
    return {"count": len(matches), "matches": matches, "errors": []}


def _chunk(event: Event, position: int) -> Json:
    return {
        "id": str(event.id),
        "documentId": document_id(event.thread_id),
        "position": position,
        "content": event.content,
        "type": "text",
        "metadata": own_metadata(event),
        "system": {"createdAt": timestamp(event.occurred_at)},
    }


def _document(document: Document, *, with_content: bool = False) -> Json:
    about = _with_system(shapes.describe_document(document, with_content=with_content))
    about["system"] |= {"status": about.pop("status"), "dreamingStatus": "done"}
    return about


def _with_system(about: Json) -> Json:
    system = {name: about[name] for name in ("createdAt", "updatedAt") if name in about}
    return {name: value for name, value in about.items() if name not in system} | {"system": system}
