"""Make a memory's search index again from its events, while it goes on serving."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import Count

from memories.embedding.queue import wake_embedder
from memories.events import purging
from memories.models import Event, Memory, Thread
from memories.search.drafts import draft_passages
from memories.search.index import packing, passages

# The memory's writers wait for one step, so steps are short. A thread is never divided.
EVENTS_PER_STEP = 500


def reindex(memory: Memory) -> Iterator[int]:
    """Yield how many events each step redid. Stopping early leaves a whole, working index."""
    events = memory.rows(Event)
    threads: list[int] = []
    gathered = 0
    for thread, size in events.values_list("thread").annotate(n=Count("*")).order_by("thread"):
        threads.append(thread)
        gathered += size
        if gathered >= EVENTS_PER_STEP:
            yield _redo(memory, threads)
            threads, gathered = [], 0
    yield _redo(memory, threads)
    packing.repack(memory)


@transaction.atomic
def _redo(memory: Memory, threads: list[int]) -> int:
    memory.lock()
    # Positions start again, so no passage of a deleted event may be left in these threads.
    while purging.purge_step(memory):
        pass
    events = list(memory.rows(Event).filter(thread__in=threads).order_by("id"))
    if events:
        passages.remove_passages(memory, [event.id for event in events])
        memory.rows(Thread).filter(id__in=threads).update(passages=0, length=0)
        drafts = {event.id: draft_passages(event) for event in events}
        positions = passages.place_in_threads(memory, events, drafts)
        passages.add_passages(memory, events, drafts, positions)
        packing.pack(memory)
        transaction.on_commit(wake_embedder)
    return len(events)
