"""Cards as memories, and threads as documents."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from awareness.core.text import clip
from awareness.protocol.events.summaries import timestamp
from awareness.supermemory.filters import FILEPATH
from awareness.workflows.documents import REFERENCE, UNNAMED
from awareness.workflows.facts import FORGET_REASON
from memories.documents import Document
from memories.knowledge import card_queries
from memories.models import Card, CardVersion, Event

Json = dict[str, Any]

# Routes take an id or a customId, so it is one that no client would choose.
_DOCUMENT_PREFIX = "awdoc_"
SUMMARY_CHARS = 1000
_TITLE_CHARS = 100


@dataclass(frozen=True)
class Fact:
    """A card with its versions, the current one first. Each version is a memory with its own id."""

    card: Card
    versions: list[CardVersion]

    @property
    def id(self) -> str:
        return str(self.versions[0].id)

    def describe(self, back: int = 0) -> Json:
        card, version, earlier = self.card, self.versions[back], self.versions[back + 1 :]
        return {
            "id": str(version.id),
            "memory": (version.summary or version.title) if back else card.text,
            "version": version.number,
            "isLatest": not back,
            "isStatic": is_static(card),
            "isForgotten": not card.live,
            "isInference": False,
            "sourceCount": 1,
            "parentMemoryId": str(earlier[0].id) if earlier else None,
            "rootMemoryId": str(self.versions[-1].id),
            "forgetAfter": card.expires_at and timestamp(card.expires_at),
            "forgetReason": card.details.get(FORGET_REASON)
            if card.expires_at or not card.live
            else None,
            "metadata": own_metadata(version),
            "createdAt": timestamp(version.created_at),
            "updatedAt": timestamp(version.created_at if back else card.updated_at),
        }

    def history(self) -> list[Json]:
        return [self.describe(back) for back in range(1, len(self.versions))]


def as_facts(cards: Sequence[Card]) -> list[Fact]:
    if not cards:
        return []
    versions = defaultdict(list)
    every = CardVersion.objects.of(cards[0].workspace_id).filter(card__in=cards)
    for version in every.order_by(*card_queries.CURRENT_FIRST):
        versions[version.card_id].append(version)
    return [Fact(card, versions[card.id]) for card in cards if versions[card.id]]


def is_static(card: Card) -> bool:
    return (
        card.pinned
        or card.category in card_queries.PREFERENCES
        or card.key in card_queries.SECTIONS
    )


def own_metadata(row: Event | Card | CardVersion) -> Json:
    return {name: value for name, value in row.metadata.items() if name != FILEPATH}


def document_id(thread_id: int) -> str:
    return f"{_DOCUMENT_PREFIX}{thread_id}"


def thread_in(document_id: str) -> int | None:
    number = document_id.removeprefix(_DOCUMENT_PREFIX)
    is_one = number != document_id and number.isdecimal() and len(number) < 19
    return int(number) if is_one else None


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


def pagination(page: int, limit: int, total: int) -> Json:
    return {
        "currentPage": page,
        "limit": limit,
        "totalItems": total,
        "totalPages": math.ceil(total / limit),
    }
