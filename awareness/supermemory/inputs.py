"""The fields that the dialect's requests have in common."""

from typing import Any

from awareness.core import limits
from awareness.protocol.fields import Choice, Count, Flag, Input, Object, Score, Text, Time
from awareness.supermemory.filters import FILEPATH
from awareness.workflows.documents import DOCUMENT, REFERENCE, NewDocument

SOURCE = "supermemory"
CONTEXT_CHARS = 1500


class PageInput(Input):
    page = Count(1, 2**20, default=1)
    limit = Count(1, 1100, default=10)
    sort = Choice(["createdat", "updatedat", "position"], default="createdat")
    order = Choice(["asc", "desc"], default="desc")
    includeContent = Flag(default=False)


class QueryInput(Input):
    aliases = {"q": ("query",), "threshold": ("chunkThreshold",)}

    q = Text(max_length=limits.REQUEST_BYTES, default="")
    limit = Count(1, 100, default=10)
    threshold = Score()
    searchMode = Choice(
        ["memories", "hybrid", "documents"], {"chunks": "documents"}, required=False
    )
    include = Object()


class DocumentInput(Input):
    aliases = {"documentDate": ("date",), "entityContext": ("supportingContext",)}

    content = Text(max_length=limits.REQUEST_BYTES)
    customId = Text()
    metadata = Object(limits.METADATA_BYTES)
    filepath = Text(max_length=1000)
    taskType = Choice(["memory", "superrag"], required=False)
    documentDate = Time()
    entityContext = Text(max_length=limits.METADATA_BYTES)


def new_document(given: dict[str, Any]) -> NewDocument:
    metadata = given.get("metadata", {}) | (
        {FILEPATH: given["filepath"]} if "filepath" in given else {}
    )
    return NewDocument(
        given.get("content", ""),
        name=given.get("customId", ""),
        metadata=metadata,
        kind=REFERENCE if given.get("taskType") == "superrag" else DOCUMENT,
        occurred_at=given.get("documentDate"),
        source=SOURCE,
        is_preference=metadata.get("type") == "preference",
    )


def bounds(given: dict[str, Any]) -> slice:
    return slice((given["page"] - 1) * given["limit"], given["page"] * given["limit"])


def ordering(given: dict[str, Any], created: str, updated: str, tie: str) -> list[str]:
    sign = "-" if given["order"] == "desc" else ""
    return [sign + (updated if given["sort"] == "updatedat" else created), sign + tie]
