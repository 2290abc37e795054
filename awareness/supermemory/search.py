"""/v4/search, /v4/profile and /v3/search."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.protocol.events.summaries import timestamp
from awareness.supermemory import finding, shapes
from awareness.supermemory.base import Call
from awareness.supermemory.finding import THRESHOLD, Found
from awareness.supermemory.inputs import QueryInput
from awareness.supermemory.shapes import Json
from memories.documents import Document, read_threads
from memories.events.filters import EventFilter
from memories.models import CardVersion, Event


def search(call: Call) -> Json:
    started, given = time.monotonic(), asked(call.body)
    found = find(call, given, "memories")
    results, include = (
        [describe_result(each, given.get("searchMode")) for each in found],
        given.get("include", {}),
    )
    if include.get("documents") or include.get("summaries"):
        for result, document in zip(results, documents_of(found), strict=True):
            result["documents"] = [shapes.describe_document(document)] if document else []
    if include.get("relatedMemories"):
        for result, each in zip(results, found, strict=True):
            parents = [
                {**x, "relation": "updates"} for x in (each.fact.history() if each.fact else [])
            ]
            result["context"] = {"parents": parents, "children": [], "related": []}
    return _timed(results, started)


def profile(call: Call) -> Json:
    wanted = call.body.get("include") if isinstance(call.body, dict) else None
    given = QueryInput.parse_untyped({**call.body, "include": None} if wanted else call.body)
    parts: Json = {name: [x.text for x in part] for name, part in finding.profile(call).items()}
    if isinstance(wanted, list):
        parts["buckets"] = {}
        parts = {name: part for name, part in parts.items() if name in wanted}
    if not given["q"]:
        return {"profile": parts}
    started = time.monotonic()
    results = [describe_result(each, None) for each in find(call, given, "memories")]
    return {"profile": parts, "searchResults": _timed(results, started)}


def search_documents(call: Call) -> Json:
    started, given = time.monotonic(), asked(call.body)
    within = _of_document(call, str(call.body["docId"])) if call.body.get("docId") else None
    wanted = {"limit": 3 * given["limit"], "threshold": given.get("threshold", 0), "within": within}
    found = finding.find(call, given["q"], mode="documents", **wanted)
    whole = bool(call.body.get("includeFullDocs"))
    room = limits.REQUEST_BYTES // max(len(found), 1) if whole else 4 * shapes.SUMMARY_CHARS
    results: dict[str, Json] = {}
    for each, document in zip(found, documents_of(found, room), strict=True):
        about = (
            shapes.describe_document(document, with_content=whole)
            if document
            else _on_its_own(each)
        )
        result = results.setdefault(
            about["id"], {**about, "documentId": about["id"], "score": each.score, "chunks": []}
        )
        chunk = {"content": each.text, "score": each.score, "isRelevant": True}
        result["chunks"].append({**chunk, "position": len(result["chunks"])})
    return _timed([*results.values()][: given["limit"]], started)


def asked(body: Any) -> dict[str, Any]:
    if not (given := QueryInput.parse_untyped(body))["q"]:
        raise Invalid("q: required. Say what to search for.")
    return given


def find(call: Call, given: dict[str, Any], usual_mode: str) -> list[Found]:
    mode, threshold = given.get("searchMode", usual_mode), given.get("threshold", THRESHOLD)
    return finding.find(call, given["q"], mode=mode, limit=given["limit"], threshold=threshold)


def documents_of(
    found: Sequence[Found], room: int = 4 * shapes.SUMMARY_CHARS
) -> list[Document | None]:
    """For a fact, the document that it was first drawn from, if there is one."""
    sources = [x.fact.versions[-1].source_event_id if x.fact else x.event.id for x in found]
    by_memory = defaultdict(list)
    for each, source in zip(found, sources, strict=True):
        by_memory[each.memory].append(source)
    documents: dict[object, Document | None] = {}
    for memory, ids in by_memory.items():
        threads = dict(
            EventFilter().apply(memory).filter(id__in=filter(None, ids)).values_list("id", "thread")
        )
        read = read_threads(memory, [*threads.values()], room)
        documents |= {event_id: read.get(thread_id) for event_id, thread_id in threads.items()}
    return [documents.get(source) for source in sources]


def describe_result(found: Found, mode: str | None) -> Json:
    event = found.event
    if found.fact:
        about = found.fact.describe()
        result = {
            name: about[name] for name in ("id", "metadata", "version", "rootMemoryId", "updatedAt")
        }
    else:
        result = {
            "id": str(event.id),
            "metadata": shapes.own_metadata(event),
            "updatedAt": timestamp(event.occurred_at),
        }
    form = "memory" if found.fact and mode != "documents" else "chunk"
    return {**result, form: found.text, "similarity": found.score}


def _on_its_own(found: Found) -> Json:
    """A card that came from no document stands as one."""
    about = describe_result(found, None)
    times = dict.fromkeys(["createdAt", "updatedAt"], about["updatedAt"])
    return {
        "id": about["id"],
        "title": found.event.title,
        "type": "text",
        "metadata": about["metadata"],
        **times,
    }


def _of_document(call: Call, document_id: str) -> Q:
    own = (
        Q(thread=thread) if (thread := shapes.thread_in(document_id)) else Q(session_id=document_id)
    )
    events = Event.objects.of(call.caller.workspace_id).filter(own, memory__in=call.readable())
    drawn = CardVersion.objects.of(call.caller.workspace_id).filter(
        source_event_id__in=events.values("id")
    )
    return own | Q(id__in=drawn.values("card"))


def _timed(results: list[Json], started: float) -> Json:
    return {"results": results, "total": len(results), "timing": elapsed_ms(started)}


def elapsed_ms(started: float) -> int:
    return round(1000 * (time.monotonic() - started))
