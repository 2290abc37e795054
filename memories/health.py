"""Whether each part of the service is working."""

import contextlib
from dataclasses import dataclass

from django.db import Error

from awareness.core import sql
from awareness.core.redis import RedisDown, redis_client
from memories.embedding import loader

_HEARTBEAT = "worker:alive"
_HEARTBEAT_SECONDS = 20


@dataclass(frozen=True)
class Health:
    database: bool
    redis: bool
    workers: bool
    model: bool


def report_worker_alive() -> None:
    """Called from a scheduled task, so it vouches for beat as well as for the worker."""
    with contextlib.suppress(RedisDown), redis_client() as redis:
        redis.set(_HEARTBEAT, 1, ex=_HEARTBEAT_SECONDS)


def has_worker() -> bool:
    with redis_client() as redis:
        return bool(redis.exists(_HEARTBEAT))


def check_health() -> Health:
    database = redis = workers = False
    with contextlib.suppress(Error):
        database = bool(sql.run("SELECT 1"))
    with contextlib.suppress(RedisDown):
        workers, redis = has_worker(), True
    return Health(database, redis, workers, model=loader.current() is not None)
