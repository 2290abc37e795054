"""The newer API, under /ns. A namespace is a container tag."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django.db.models.functions import Left

from awareness.core.errors import Invalid, NotFound
from awareness.protocol.events.summaries import timestamp
from awareness.protocol.fields import Input, Object, Strings
from awareness.supermemory import documents, facts, finding, inputs, search, shapes
from awareness.supermemory.base import Call, checked_tag, writing
from awareness.supermemory.filters import condition_in
from awareness.supermemory.inputs import PageInput
from awareness.supermemory.shapes import Json
from awareness.workflows.facts import forget_softly
from memories.documents import Document, strike_rules
from memories.models import Card, Event, Kind

_CHUNK_CHARS = 10_000


class ListInput(PageInput):
    include = Object()


class IdsInput(Input):
    ids = Strings(500)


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
    return documents.add_one(call, {**call.body, "customId": call.body.get("id")})


@in_namespace
def find(call: Call) -> Json:
    started, given = time.monotonic(), search.asked(call.body)
    found, include = search.find(call, given, "hybrid"), given.get("include", {})
    sources = search.documents_of(found) if include.get("documents") else [None] * len(found)
    results = []
    for each, document in zip(found, sources, strict=True):
        result = _with_system(search.describe_result(each, given.get("searchMode")))
        included: Json = {"document": _document(document)} if document else {}
        if include.get("related") and each.fact:
            parents = [{**_with_system(x), "relation": "updates"} for x in each.fact.history()]
            included["related"] = {"parents": parents, "children": [], "siblings": []}
        result |= {"isLatest": True, "isInference": False}
        results.append(result | ({"included": included} if included else {}))
    return {"results": results, "searchTime": search.elapsed_ms(started)}


@in_namespace
def profile(call: Call) -> Json:
    parts = finding.profile(call).items()
    listed = {name: [{"id": each.id, "memory": each.text} for each in part] for name, part in parts}
    return {"profile": {**listed, "buckets": {}}}


@in_namespace
def listing(call: Call, kind: str) -> Json:
    given, memories = ListInput.parse_untyped(call.body), call.readable()
    given["includeContent"] = bool(given.get("include", {}).get("content"))
    if kind == "documents":
        read, total = documents.read_page(call, memories, given)
        rows = [_document(each, with_content=given["includeContent"]) for each in read]
    elif kind == "memories":
        known, total = facts.read_page(call, memories, given)
        rows = [_with_system(each.describe()) for each in known]
    elif kind == "chunks":
        events = Event.objects.of(call.caller.workspace_id).filter(memory__in=memories)
        events = events.filter(condition_in(call.body), kind=Kind.EVENT, indexed=True)
        ordered = events.order_by(*inputs.ordering(given, "occurred_at", "recorded_at", "id"))
        rows, total = _chunks(call, ordered, inputs.bounds(given)), events.count()
    else:
        raise Invalid("type: must be documents, memories or chunks.")
    empty: Json = {"documents": [], "chunks": [], "memories": []}
    return {
        **empty,
        kind: rows,
        "pagination": shapes.pagination(given["page"], given["limit"], total),
    }


@in_namespace
@writing
def forget(call: Call) -> Json:
    if not (ids := IdsInput.parse_untyped(call.body).get("ids")):
        raise Invalid("ids: required.")
    matches, errors = [], []
    for each in ids:
        try:
            row = forget_softly(facts.existing_writer(call), each)
            text = row.text if isinstance(row, Card) else row.content
            matches.append({"id": each, "memory": text[:_CHUNK_CHARS]})
        except NotFound as refusal:
            errors.append({"id": each, "error": refusal.message})
    return {"count": len(matches), "matches": matches, "errors": errors}


@in_namespace
def preview_forgetting(call: Call) -> Json:
    if call.body.get("dryRun") is not True:
        raise Invalid("dryRun: must be true, since likeness only suggests. Then forget by ids.")
    found = search.find(call, search.asked(call.body), "memories")
    matches = [{"id": each.fact.id, "memory": each.text} for each in found if each.fact]
    return {"count": len(matches), "matches": matches, "errors": []}


def _chunks(call: Call, ordered: Any, bounds: slice) -> list[Json]:
    events = list(ordered.defer("content").annotate(start=Left("content", _CHUNK_CHARS))[bounds])
    for event in events:
        event.content = event.start
    strike_rules(call.caller.workspace_id, events, keep_current=True)
    return [
        {
            "id": str(event.id),
            "documentId": shapes.document_id(event.thread_id),
            "position": position,
            "content": event.content,
            "type": "text",
            "metadata": shapes.own_metadata(event),
            "system": {"createdAt": timestamp(event.occurred_at)},
        }
        for position, event in enumerate(events, bounds.start)
    ]


def _document(document: Document, *, with_content: bool = False) -> Json:
    about = _with_system(shapes.describe_document(document, with_content=with_content))
    about["system"] |= {"status": about.pop("status"), "dreamingStatus": "done"}
    return about


def _with_system(about: Json) -> Json:
    system = {name: about[name] for name in ("createdAt", "updatedAt") if name in about}
    return {name: value for name, value in about.items() if name not in system} | {"system": system}
