"""Start a periodic job now, ahead of its next round."""

from contextlib import suppress

from celery import current_app
from kombu.exceptions import KombuError

from awareness.core.redis import RedisDown, redis_client


def wake(job: str) -> None:
    """If no message can be sent, beat's next one makes up for it."""
    with suppress(RedisDown, KombuError), redis_client() as redis:
        # This fails at once, where Celery would go on trying to connect for seconds.
        redis.ping()
        current_app.send_task(job, ignore_result=True)
