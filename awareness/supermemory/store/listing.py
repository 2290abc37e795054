"""Pages of tags, of documents, of memories and of chunks, each with the total."""

from dataclasses import dataclass

from django.db.models import Q
from django.db.models.functions import Left

from awareness.accounts.callers import Caller
from awareness.supermemory.store import facts, reading
from awareness.supermemory.store.facts import Fact
from awareness.supermemory.store.reading import Document
from awareness.supermemory.store.tags import Tags
from memories import catalog
from memories.models import Event, Kind, Memory

CHUNK_CHARS = 10_000


@dataclass(frozen=True)
class Page:
    # From 1.
    number: int
    size: int
    by_update: bool
    newest_first: bool

    @property
    def window(self) -> slice:
        return slice((self.number - 1) * self.size, self.number * self.size)

    def ordering(self, created: str, updated: str, tie: str) -> list[str]:
        sign = "-" if self.newest_first else ""
        return [sign + (updated if self.by_update else created), sign + tie]


def list_tags(caller: Caller, part: str, page: Page) -> tuple[list[Memory], int]:
    """Those whose tag has `part` in it."""
    has_it = Q(external_id__icontains=part) | Q(external_id="", id__icontains=part)
    memories = catalog.list_memories(caller).filter(has_it)
    ordered = memories.order_by(*page.ordering("created_at", "updated_at", "id"))
    return list(ordered[page.window]), memories.count()


def count_contents(caller: Caller, memory: Memory) -> tuple[int, int]:
    """Its documents, and its current cards."""
    threads = reading.standing_events([memory]).values("thread").distinct()
    return threads.count(), facts.current_cards(Tags(caller), [memory], Q()).count()


def list_documents(
    memories: list[Memory], condition: Q, page: Page, *, whole: bool
) -> tuple[list[Document], int]:
    if not memories:
        return [], 0
    events = reading.standing_events(memories)
    threads = reading.threads_of(events.filter(condition))
    shown = list(threads.order_by(*page.ordering("created", "updated", "thread"))[page.window])
    room = reading.room_for_each(len(shown), whole=whole)
    return reading.read_documents(memories[0], events, shown, room), threads.count()


def list_facts(
    tags: Tags, condition: Q, page: Page, *, with_forgotten: bool = False
) -> tuple[list[Fact], int]:
    if with_forgotten:
        cards = facts.with_forgotten(tags, condition)
    else:
        cards = facts.current_cards(tags, tags.memories(), condition)
    ordered = cards.order_by(*page.ordering("created_at", "updated_at", "id"))
    return facts.as_facts(list(ordered[page.window])), cards.count()


def list_chunks(tags: Tags, condition: Q, page: Page) -> tuple[list[Event], int]:
    if not (memories := tags.memories()):
        return [], 0
    events = tags.rows(Event).filter(condition, memory__in=memories, kind=Kind.EVENT, indexed=True)
    ordered = events.order_by(*page.ordering("occurred_at", "recorded_at", "id"))
    shown = list(ordered.defer("content").annotate(start=Left("content", CHUNK_CHARS))[page.window])
    for event in shown:
        event.content = event.start
    reading.strike_rules(memories[0], shown, keep_current=True)
    return [*shown], events.count()
