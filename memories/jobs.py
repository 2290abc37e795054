"""Background work. Postgres says what is unfinished; a message is only a wake-up."""

from typing import Any

from celery import shared_task
from celery.concurrency import get_implementation, prefork
from celery.signals import worker_init, worker_process_init, worker_ready

from memories.embedding import active, queue
from memories.events import injections, purging
from memories.knowledge import upkeep
from memories.search.index import hnsw, packing
from memories.webhooks import courier, retention


@shared_task(name="memories.tasks.embed_pending")
def embed_pending() -> None:
    queue.work_through_backlog()


@shared_task(name="memories.tasks.sweep")
def sweep() -> None:
    """Pick up whatever a lost message, a dead worker or a missing model left undone."""
    if embedder := active.embedder():
        queue.requeue_other_models(embedder)
        queue.wake_embedder()
    packing.pack_where_due()


@worker_ready.connect
def sweep_at_start(**_: object) -> None:
    sweep.delay()


@shared_task(name="memories.tasks.tend_vector_indexes")
def tend_vector_indexes() -> None:
    if embedder := active.embedder():
        hnsw.tend(embedder)


@shared_task(name="memories.tasks.score_cards")
def score_cards() -> None:
    if upkeep.score_new_cards():
        score_cards.delay()


@shared_task(name="memories.tasks.nightly_upkeep")
def nightly_upkeep() -> None:
    upkeep.tend_where_due()


@shared_task(name="memories.tasks.purge_deleted")
def purge_deleted() -> None:
    if purging.purge_where_due():
        purge_deleted.delay()


@shared_task(name="memories.jobs.drop_old_injections")
def drop_old_injections() -> None:
    if injections.drop_expired():
        drop_old_injections.delay()


@shared_task(name="memories.jobs.drop_old_deliveries")
def drop_old_deliveries() -> None:
    if retention.drop_expired():
        drop_old_deliveries.delay()


@worker_init.connect
def send_webhooks(sender: Any, **_: object) -> None:
    """Before the worker has reached Redis. One that forks must not use Postgres in its parent."""
    if get_implementation(sender.pool_cls) is not prefork.TaskPool:
        courier.start()


@worker_process_init.connect
def send_webhooks_in_a_child(**_: object) -> None:
    courier.start()
