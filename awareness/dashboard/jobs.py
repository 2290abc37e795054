"""Background work that a page has asked for."""

from celery import shared_task

from awareness.archive.uploads import queue
from awareness.dashboard.importing import running


@shared_task(name=queue.JOB)
def import_uploads() -> None:
    running.import_waiting()
