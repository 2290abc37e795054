"""Background jobs that failed. Each is a sweep with no arguments, so its name is all that it is."""

from celery import current_app
from django.db.models import F
from django.utils import timezone

from awareness.core.models import FailedJob
from awareness.core.redis import redis_client


def note_failure(name: str, error: BaseException) -> None:
    # The type alone, since a message can quote what a tenant stored.
    fields = {"error": type(error).__name__, "failed_at": timezone.now()}
    FailedJob.objects.update_or_create(
        name=name, defaults={**fields, "failures": F("failures") + 1}, create_defaults=fields
    )


def retry(job: FailedJob) -> None:
    """If it fails again, it is listed again."""
    with redis_client() as redis:
        redis.ping()
    name = job.name
    job.delete()
    current_app.send_task(name)


def queue_depth() -> int:
    with redis_client() as redis:
        return int(redis.llen(current_app.conf.task_default_queue))
