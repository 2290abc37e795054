"""/v4/search, /v4/profile and /v3/search."""

import time
from dataclasses import replace

from awareness.protocol.fields import Anything
from awareness.supermemory.base import Call
from awareness.supermemory.inputs import QueryInput, SearchInput
from awareness.supermemory.shapes import Json, describe_document, describe_history, describe_result
from awareness.supermemory.store import finding
from awareness.supermemory.store.finding import Found

# So many hits are looked for to make one document of a reply.
_CHUNKS_PER_DOCUMENT = 3


class ProfileInput(SearchInput):
    # The names of the parts that are wanted.
    include = Anything()


class DocumentQueryInput(QueryInput):
    docId = Anything()
    includeFullDocs = Anything()


def search(call: Call) -> Json:
    started, given = time.monotonic(), call.parse(QueryInput)
    found = finding.find(call.tags(), given.search(call.condition(), "memories"))
    results = [describe_result(each, given.searchMode) for each in found]
    if given.include.get("documents") or given.include.get("summaries"):
        for result, document in zip(results, finding.documents_of(found), strict=True):
            result["documents"] = [describe_document(document)] if document else []
    if given.include.get("relatedMemories"):
        for result, each in zip(results, found, strict=True):
            earlier = describe_history(each.fact) if each.fact else []
            parents = [{**version, "relation": "updates"} for version in earlier]
            result["context"] = {"parents": parents, "children": [], "related": []}
    return _timed(results, started)


def profile(call: Call) -> Json:
    given, tags, condition = call.parse(ProfileInput), call.tags(), call.condition()
    entries = finding.profile(tags, condition)
    parts: Json = {name: [entry.text for entry in part] for name, part in entries.items()}
    if isinstance(wanted := given.include, list):
        parts["buckets"] = {}
        parts = {name: part for name, part in parts.items() if name in wanted}
    if not given.q:
        return {"profile": parts}
    started, found = time.monotonic(), finding.find(tags, given.search(condition, "memories"))
    return {"profile": parts, "searchResults": _timed([*map(describe_result, found)], started)}


def search_documents(call: Call) -> Json:
    started, given, tags = time.monotonic(), call.parse(DocumentQueryInput), call.tags()
    condition, whole = call.condition(), bool(given.includeFullDocs)
    if given.docId:
        condition &= finding.within_document(tags, str(given.docId))
    wanted = replace(
        given.search(condition, "documents"),
        mode="documents",
        limit=_CHUNKS_PER_DOCUMENT * given.limit,
        threshold=given.threshold or 0,
    )
    found = finding.find(tags, wanted)
    results: dict[str, Json] = {}
    for each, document in zip(found, finding.documents_of(found, whole=whole), strict=True):
        about = describe_document(document, with_content=whole) if document else _on_its_own(each)
        result = results.setdefault(
            about["id"], {**about, "documentId": about["id"], "score": each.score, "chunks": []}
        )
        chunk = {"content": each.text, "score": each.score, "isRelevant": True}
        result["chunks"].append({**chunk, "position": len(result["chunks"])})
    return _timed([*results.values()][: given.limit], started)


def elapsed_ms(started: float) -> int:
    return round(1000 * (time.monotonic() - started))


def _on_its_own(found: Found) -> Json:
    """A card that came from no document stands as one."""
    about = describe_result(found)
    times = dict.fromkeys(["createdAt", "updatedAt"], about["updatedAt"])
    return {
        "id": about["id"],
        "title": found.event.title,
        "type": "text",
        "metadata": about["metadata"],
        **times,
    }


def _timed(results: list[Json], started: float) -> Json:
    return {"results": results, "total": len(results), "timing": elapsed_ms(started)}
