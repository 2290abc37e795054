"""Redis holds nothing that cannot be lost, so an outage must not slow the requests down."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from django.conf import settings
from redis import Redis, RedisError, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from awareness.core.errors import Unavailable

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 2
_paused_until = 0.0


class RedisDown(Unavailable):
    def __init__(self) -> None:
        super().__init__("Redis is unavailable. Try again shortly.", retry_after=PAUSE_SECONDS)


@contextmanager
def redis_client() -> Iterator[Redis]:
    """Lend the shared client. After a failure, raise RedisDown at once for a short while."""
    global _paused_until
    if time.monotonic() < _paused_until:
        raise RedisDown
    try:
        yield _client(settings.REDIS_URL)
    except RedisError as error:
        _paused_until = time.monotonic() + PAUSE_SECONDS
        logger.warning("Redis is unavailable: %s", error)
        raise RedisDown from error


@cache
def _client(url: str) -> Redis:
    # One retry replaces a connection that went stale when Redis restarted. A timeout gets none.
    retry = Retry(NoBackoff(), 1, supported_errors=(exceptions.ConnectionError,))
    return Redis.from_url(url, socket_timeout=0.5, socket_connect_timeout=0.5, retry=retry)
