"""A document is a thread, read as one text: an upload, a conversation, or a lone event."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, Max, Min, OuterRef, Q, QuerySet, Sum, Value, Window
from django.db.models.functions import Left, Lower
from django.db.models.lookups import In
from django.utils import timezone

from awareness.core import limits
from memories.knowledge.standing_rules import find_rules
from memories.models import Card, CardVersion, Event, Kind, Memory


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


def standing_events(
    workspace_id: UUID, memories: Iterable[Memory] | QuerySet[Memory]
) -> QuerySet[Event]:
    """Not those that were withdrawn, or whose card no longer holds."""
    events = Event.objects.of(workspace_id).filter(memory__in=memories, kind=Kind.EVENT)
    spoken_for = _current_versions(workspace_id).filter(source_event_id=OuterRef("id"))
    return events.filter(Q(indexed=True) | Exists(spoken_for))


def threads_of(events: QuerySet[Event]) -> QuerySet[Any, Any]:
    """Each thread's id, with when it was `created` and `updated`."""
    return events.values_list("thread").annotate(
        created=Min("occurred_at"), updated=Max("recorded_at")
    )


def read_documents(
    workspace_id: UUID, events: QuerySet[Event], threads: Sequence[Any], bytes_each: int
) -> list[Document]:
    """`threads` are rows of threads_of. Each is read up to about `bytes_each`."""
    order = ("occurred_at", "id")
    before = Window(Sum("size"), partition_by="thread", order_by=order) - F("size")
    wanted = events.filter(thread__in=[row[0] for row in threads]).defer("content")
    loaded = list(
        wanted.annotate(before=before, start=Left("content", bytes_each))
        .filter(before__lt=bytes_each)
        .order_by(*order)
    )
    versions = _current_versions(workspace_id).filter(
        source_event_id__in=[x.id for x in loaded if not x.indexed]
    )
    now_says = dict(versions.values_list("source_event_id", "card__summary"))
    by_thread: dict[int, list[Event]] = defaultdict(list)
    for event in loaded:
        event.content = event.start if event.indexed else now_says.get(event.id, "")
        by_thread[event.thread_id].append(event)
    strike_rules(workspace_id, loaded, keep_current=True)
    return [Document(x, by_thread[x], *times) for x, *times in threads if by_thread[x]]


def read_threads(
    memory: Memory, thread_ids: Sequence[int], bytes_each: int = limits.REQUEST_BYTES
) -> dict[int, Document]:
    events = standing_events(memory.workspace_id, [memory])
    threads = list(threads_of(events.filter(thread__in=thread_ids)))
    found = read_documents(memory.workspace_id, events, threads, bytes_each) if threads else []
    return {document.thread_id: document for document in found}


def strike_rules(workspace_id: UUID, events: Sequence[Event], *, keep_current: bool) -> None:
    """Take out of users' turns the sentences that became cards, or those that no longer hold."""
    rules = {
        each: found
        for each in events
        if each.actor == "user" and (found := find_rules(each.content))
    }
    if not rules:
        return
    versions = CardVersion.objects.of(workspace_id).filter(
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


def saying(rules: Iterable[str]) -> In:
    """For a `summary` that is one of these rules, in any letter case and with any final stop."""
    forms = {rule.rstrip(".! ") + end for rule in rules for end in ("", ".", "!")}
    return In(Lower("summary"), [Lower(Value(each)) for each in forms])


def spoken_for_by(memory: Memory, cards: Sequence[Card]) -> QuerySet[Event]:
    sources = memory.rows(CardVersion).filter(card__in=cards)
    unindexed = memory.rows(Event).filter(indexed=False)
    return unindexed.filter(id__in=sources.values("source_event_id"))


def _wording(rule: str) -> str:
    return rule.rstrip(".! ").lower()


def _current_versions(workspace_id: UUID) -> QuerySet[CardVersion]:
    """Every version of the cards that hold now."""
    unexpired = Q(card__expires_at=None) | Q(card__expires_at__gt=timezone.now())
    return CardVersion.objects.of(workspace_id).filter(unexpired, card__live=True)
