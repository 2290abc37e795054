from celery import shared_task

from awareness.workflows import usage


@shared_task(name="awareness.workflows.tasks.warn_owners")
def warn_owners() -> None:
    usage.warn_owners()
