"""Background work. Postgres says what is unfinished; a message is only a wake-up."""

import threading

from celery import shared_task
from celery.signals import worker_ready

from memories.embedding import active, queue
from memories.events import purging
from memories.health import report_worker_alive
from memories.knowledge import upkeep
from memories.search.index import hnsw, packing

_scoring = threading.Lock()
_purging = threading.Lock()


@shared_task(name="memories.tasks.embed_pending")
def embed_pending() -> None:
    queue.work_through_backlog()


@shared_task(name="memories.tasks.sweep")
def sweep() -> None:
    """Pick up whatever a lost message, a dead worker or a missing model left undone."""
    report_worker_alive()
    packing.pack_where_due()
    if embedder := active.embedder():
        queue.requeue_other_models(embedder)
        queue.wake_embedder()


@worker_ready.connect
def sweep_at_start(**_: object) -> None:
    sweep.delay()


@shared_task(name="memories.tasks.tend_vector_indexes")
def tend_vector_indexes() -> None:
    if embedder := active.embedder():
        hnsw.tend(embedder)


@shared_task(name="memories.tasks.score_cards")
def score_cards() -> None:
    # One at a time in a process, which leaves the other threads to embedding.
    if _scoring.acquire(blocking=False):
        try:
            more = upkeep.score_new_cards()
        finally:
            _scoring.release()
        if more:
            score_cards.delay()


@shared_task(name="memories.tasks.nightly_upkeep")
def nightly_upkeep() -> None:
    upkeep.tend_where_due()


@shared_task(name="memories.tasks.purge_deleted")
def purge_deleted() -> None:
    if _purging.acquire(blocking=False):
        try:
            more = purging.purge_where_due()
        finally:
            _purging.release()
        if more:
            purge_deleted.delay()
