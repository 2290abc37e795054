from celery import shared_task

from awareness.workflows import usage


@shared_task
def warn_owners() -> None:
    usage.warn_owners()
