"""A document is a thread, read as one text: an upload, a conversation, or a lone event."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Exists, F, Max, Min, OuterRef, Q, QuerySet, Sum, Window
from django.db.models.functions import Left
from django.utils import timezone

from awareness.core import limits
from awareness.core.tenancy import Row, rows_of
from awareness.workflows.rules import saying
from memories.knowledge.standing_rules import find_rules
from memories.models import CardVersion, Event, Kind, Memory

# Begins the session of a document that its writer gave no name.
UNNAMED = "document:"
DOCUMENT = "document"
# A document that is only to be searched, and yields no card.
REFERENCE = "reference"
# Where a document's file path is kept among its metadata.
FILEPATH = "sm_filepath"
SUMMARY_CHARS = 1000
_SUMMARY_BYTES = 4 * SUMMARY_CHARS
# Routes take an id or a customId, so it is one that no client would choose.
_ID_PREFIX = "awdoc_"


@dataclass(frozen=True)
class Document:
    thread_id: int
    # In order. Each one's `content` is what stands of it now, and may be only its start.
    events: list[Event]
    created_at: datetime
    updated_at: datetime

    @property
    def first(self) -> Event:
        return self.events[0]

    @property
    def text(self) -> str:
        said = ((each.actor, each.content) for each in self.events if each.content)
        return "\n\n".join(f"{actor}: {text}" if actor else text for actor, text in said)


def document_id(thread_id: int) -> str:
    return f"{_ID_PREFIX}{thread_id}"


def thread_in(document_id: str) -> int | None:
    number = document_id.removeprefix(_ID_PREFIX)
    is_one = number != document_id and number.isdecimal() and len(number) < 19
    return int(number) if is_one else None


def own_metadata(row: Event | CardVersion) -> dict[str, Any]:
    return {name: value for name, value in row.metadata.items() if name != FILEPATH}


def room_for_each(documents: int, *, whole: bool) -> int:
    """How many bytes to read of each, so that all of them make a reply of bounded size."""
    return limits.REQUEST_BYTES // max(documents, 1) if whole else _SUMMARY_BYTES


def standing_events(memories: Sequence[Memory]) -> QuerySet[Event]:
    """Not those that were withdrawn, or whose card no longer holds."""
    events = _beside(memories[0], Event).filter(memory__in=memories, kind=Kind.EVENT)
    spoken_for = _current_versions(memories[0]).filter(source_event_id=OuterRef("id"))
    return events.filter(Q(indexed=True) | Exists(spoken_for))


def threads_of(events: QuerySet[Event]) -> QuerySet[Any, Any]:
    """Each thread's id, with when it was `created` and `updated`."""
    return events.values_list("thread").annotate(
        created=Min("occurred_at"), updated=Max("recorded_at")
    )


def read_documents(
    handle: Memory, events: QuerySet[Event], threads: Sequence[Any], bytes_each: int
) -> list[Document]:
    """`threads` are rows of threads_of. Each is read up to about `bytes_each`.

    `handle` is that of any of their memories.
    """
    order = ("occurred_at", "id")
    before = Window(Sum("size"), partition_by="thread", order_by=order) - F("size")
    wanted = events.filter(thread__in=[row[0] for row in threads]).defer("content")
    loaded = list(
        wanted.annotate(before=before, start=Left("content", bytes_each))
        .filter(before__lt=bytes_each)
        .order_by(*order)
    )
    versions = _current_versions(handle).filter(
        source_event_id__in=[x.id for x in loaded if not x.indexed]
    )
    now_says = dict(versions.values_list("source_event_id", "card__summary"))
    by_thread: dict[int, list[Event]] = defaultdict(list)
    for event in loaded:
        event.content = event.start if event.indexed else now_says.get(event.id, "")
        by_thread[event.thread_id].append(event)
    strike_rules(handle, loaded, keep_current=True)
    return [Document(x, by_thread[x], *times) for x, *times in threads if by_thread[x]]


def read_threads(
    memory: Memory, thread_ids: Sequence[int], bytes_each: int = limits.REQUEST_BYTES
) -> dict[int, Document]:
    events = standing_events([memory])
    threads = list(threads_of(events.filter(thread__in=thread_ids)))
    found = read_documents(memory, events, threads, bytes_each) if threads else []
    return {document.thread_id: document for document in found}


def strike_rules(handle: Memory, events: Sequence[Event], *, keep_current: bool) -> None:
    """Take out of users' turns the sentences that became cards, or those that no longer hold."""
    rules = {
        each: found
        for each in events
        if each.actor == "user" and (found := find_rules(each.content))
    }
    if not rules:
        return
    versions = _beside(handle, CardVersion).filter(
        saying(rule for found in rules.values() for rule in found),
        memory__in={each.memory_id for each in rules},
    )
    struck = {(x, _wording(y)) for x, y in versions.values_list("memory", "summary")}
    if keep_current:
        current = versions.filter(card__live=True, card__summary=F("summary"))
        struck -= {(x, _wording(y)) for x, y in current.values_list("memory", "summary")}
    for event, found in rules.items():
        for rule in found:
            if (event.memory_id, _wording(rule)) in struck:
                event.content = event.content.replace(rule, "").strip()


def _wording(rule: str) -> str:
    return rule.rstrip(".! ").lower()


def _current_versions(handle: Memory) -> QuerySet[CardVersion]:
    """Every version of the cards that hold now."""
    unexpired = Q(card__expires_at=None) | Q(card__expires_at__gt=timezone.now())
    return _beside(handle, CardVersion).filter(unexpired, card__live=True)


def _beside(handle: Memory, model: type[Row]) -> QuerySet[Row]:
    """Like `handle.rows`, over all the memories of its workspace."""
    rows, user_id = rows_of(model, handle.workspace_id), handle.only_user_id
    of_user = {"card__user_id" if model is CardVersion else "user_id": user_id}
    return rows.filter(**of_user) if user_id else rows
