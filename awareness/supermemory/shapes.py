"""Cards as memories, and threads as documents."""

import math
from typing import Any

from awareness.core.text import clip
from awareness.core.timestamps import timestamp, timestamp_or_none
from awareness.supermemory.store.facts import Fact
from awareness.supermemory.store.finding import Found
from awareness.supermemory.store.listing import Page
from awareness.supermemory.store.reading import (
    FILEPATH,
    REFERENCE,
    SUMMARY_CHARS,
    UNNAMED,
    Document,
    document_id,
    own_metadata,
)
from memories.documents import FORGET_REASON

Json = dict[str, Any]

_TITLE_CHARS = 100


def describe_fact(fact: Fact, back: int = 0) -> Json:
    """As it stands, or as it stood so many versions back."""
    card, version, earlier = fact.card, fact.versions[back], fact.versions[back + 1 :]
    is_going = card.expires_at or not card.live
    return {
        "id": str(version.id),
        "memory": (version.summary or version.title) if back else card.text,
        "version": version.number,
        "isLatest": not back,
        "isStatic": fact.is_static,
        "isForgotten": not card.live or card.has_expired,
        "isInference": False,
        "sourceCount": 1,
        "parentMemoryId": str(earlier[0].id) if earlier else None,
        "rootMemoryId": str(fact.versions[-1].id),
        "forgetAfter": timestamp_or_none(card.expires_at),
        "forgetReason": card.details.get(FORGET_REASON) if is_going else None,
        "metadata": own_metadata(version),
        "createdAt": timestamp(version.created_at),
        "updatedAt": timestamp(version.created_at if back else card.updated_at),
    }


def describe_history(fact: Fact) -> list[Json]:
    return [describe_fact(fact, back) for back in range(1, len(fact.versions))]


def describe_result(found: Found, mode: str = "") -> Json:
    event = found.event
    if found.fact:
        about = describe_fact(found.fact)
        result = {
            name: about[name] for name in ("id", "metadata", "version", "rootMemoryId", "updatedAt")
        }
    else:
        result = {
            "id": str(event.id),
            "metadata": own_metadata(event),
            "updatedAt": timestamp(event.occurred_at),
        }
    form = "memory" if found.fact and mode != "documents" else "chunk"
    return {**result, form: found.text, "similarity": found.score}


def stored(thread_id: int) -> Json:
    return {"id": document_id(thread_id), "status": "done"}


def describe_document(document: Document, *, with_content: bool = False) -> Json:
    first, text = document.first, document.text
    opening = next((x.content.strip() for x in document.events if x.content.strip()), "")
    return {
        "id": document_id(document.thread_id),
        "customId": None if first.session_id.startswith(UNNAMED) else first.session_id or None,
        "title": first.title or clip(opening.partition("\n")[0], _TITLE_CHARS),
        "summary": clip(text, SUMMARY_CHARS),
        "type": "text",
        "status": "done",
        "taskType": "superrag" if first.event_type == REFERENCE else "memory",
        "metadata": own_metadata(first),
        "filepath": first.metadata.get(FILEPATH),
        "connectionId": None,
        "url": None,
        "createdAt": timestamp(document.created_at),
        "updatedAt": timestamp(document.updated_at),
        **({"content": text} if with_content else {}),
    }


def pagination(page: Page, total: int) -> Json:
    return {
        "currentPage": page.number,
        "limit": page.size,
        "totalItems": total,
        "totalPages": math.ceil(total / page.size),
    }
