from celery import shared_task

from awareness.workflows import retention, usage


@shared_task(name="awareness.workflows.tasks.warn_owners")
def warn_owners() -> None:
    usage.warn_owners()


@shared_task(name="awareness.workflows.jobs.expire_conversations")
def expire_conversations() -> None:
    if retention.expire_where_due():
        expire_conversations.delay()
