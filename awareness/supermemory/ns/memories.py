"""Search, list, read and forget what a namespace holds."""

import time

from awareness.core.errors import Invalid, NotFound
from awareness.protocol.fields import Anything, Count, Input, Object, Strings
from awareness.supermemory import shapes
from awareness.supermemory.base import Call, writing
from awareness.supermemory.inputs import PageInput, QueryInput
from awareness.supermemory.ns.base import (
    IdsInput,
    describe_chunk,
    describe_document,
    in_namespace,
    included,
    with_system,
)
from awareness.supermemory.search import elapsed_ms
from awareness.supermemory.shapes import Json
from awareness.supermemory.store import facts, finding
from awareness.supermemory.store.facts import Fact
from awareness.supermemory.store.listing import CHUNK_CHARS, list_chunks, list_documents, list_facts
from memories.models import Card

# The vendor gives so many versions on each side of the one that was asked for.
_NEAR_VERSIONS = 3


class ReadInput(Input):
    relatedLimit = Count(0, _NEAR_VERSIONS, default=_NEAR_VERSIONS)


class ListInput(PageInput):
    include = Object()


class ForgetInput(IdsInput):
    ids = Strings(500)


class DryRunInput(Input):
    # Only JSON's true will do.
    dryRun = Anything()


@in_namespace
def find(call: Call) -> Json:
    started, given = time.monotonic(), call.parse(QueryInput)
    found = finding.find(call.tags(), given.search(call.condition(), "hybrid"))
    include = given.include
    sources = finding.documents_of(found) if include.get("documents") else [None] * len(found)
    results = []
    for each, document in zip(found, sources, strict=True):
        result = with_system(shapes.describe_result(each, given.searchMode))
        extras: Json = {"document": describe_document(document)} if document else {}
        if include.get("related") and each.fact:
            extras["related"] = _related(each.fact, 0, len(each.fact.versions))
        result |= {"isLatest": True, "isInference": False}
        results.append(result | ({"included": extras} if extras else {}))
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
        rows = [describe_document(each, with_content=whole) for each in read]
        if given.include.get("memoryCount"):
            counts = facts.count_drawn(tags, [each.thread_id for each in read])
            for row, each in zip(rows, read, strict=True):
                row["system"]["memoryCount"] = counts[each.thread_id]
    elif kind == "memories":
        forgotten = bool(given.include.get("forgotten"))
        known, total = list_facts(tags, condition, page, with_forgotten=forgotten)
        rows = [with_system(shapes.describe_fact(each)) for each in known]
    elif kind == "chunks":
        events, total = list_chunks(tags, condition, page)
        rows = [describe_chunk(event, n) for n, event in enumerate(events, page.window.start)]
    else:
        raise Invalid("type: must be documents, memories or chunks.")
    empty: Json = {"documents": [], "chunks": [], "memories": []}
    return {**empty, kind: rows, "pagination": shapes.pagination(page, total)}


@in_namespace
def read(call: Call, fact_id: str) -> Json:
    tags, wanted, given = call.tags(), included(call), call.parse(ReadInput)
    fact, back = facts.version_of(tags, fact_id)
    extras: Json = {}
    if "related" in wanted:
        extras["related"] = _related(fact, back, given.relatedLimit)
    if "documents" in wanted and (document := finding.source_of(tags.existing(), fact)):
        extras["document"] = describe_document(document)
    return with_system(shapes.describe_fact(fact, back)) | ({"included": extras} if extras else {})


@in_namespace
@writing
def forget(call: Call) -> Json:
    ids, matches, errors = call.parse(ForgetInput).named(), [], []
    for each, row in facts.forget_many(call.tags(), ids).items():
        if isinstance(row, NotFound):
            errors.append({"id": each, "error": row.message})
        else:
            text = row.text if isinstance(row, Card) else row.content
            matches.append({"id": each, "memory": text[:CHUNK_CHARS]})
    return {"count": len(matches), "matches": matches, "errors": errors}


@in_namespace
def preview_forgetting(call: Call) -> Json:
    if call.parse(DryRunInput).dryRun is not True:
        raise Invalid("dryRun: must be true, since likeness only suggests. Then forget by ids.")
    found = finding.find(call.tags(), call.parse(QueryInput).search(call.condition(), "memories"))
    matches = [{"id": each.fact.id, "memory": each.text} for each in found if each.fact]
    return {"count": len(matches), "matches": matches, "errors": []}


def _related(fact: Fact, back: int, most: int) -> Json:
    """The versions before and after the one that is `back` from the newest, nearest first."""
    sides = {"parents": range(back + 1, len(fact.versions)), "children": range(back - 1, -1, -1)}

    def version(place: int) -> Json:
        return with_system(shapes.describe_fact(fact, place)) | {"relation": "updates"}

    return {side: [*map(version, each[:most])] for side, each in sides.items()} | {"siblings": []}
