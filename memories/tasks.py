"""Background work. Postgres says what is unfinished; a message is only a wake-up."""

from celery import shared_task
from celery.signals import worker_ready

from memories.embedding import loader, queue
from memories.health import report_worker_alive
from memories.search import hnsw, postings


@shared_task
def embed_pending() -> None:
    queue.work_through_backlog()


@shared_task
def sweep() -> None:
    """Pick up whatever a lost message, a dead worker or a missing model left undone."""
    report_worker_alive()
    postings.pack_where_due()
    if embedder := loader.current():
        queue.requeue_other_models(embedder)
        queue.wake_embedder()


@worker_ready.connect
def sweep_at_start(**_: object) -> None:
    sweep.delay()


@shared_task
def tend_vector_indexes() -> None:
    if embedder := loader.current():
        hnsw.tend(embedder)
