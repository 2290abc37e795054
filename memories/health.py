"""Whether each part of the service is working."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass

from django.db import Error, connection

from awareness.core import sql
from awareness.core.redis import RedisDown, redis_client
from memories.embedding import loader

_HEARTBEAT = "worker:alive"
_HEARTBEAT_SECONDS = 20

DATABASE_SECONDS = 1
# With so little memory, these rows go to a temporary file, which a full disk has no room for.
# A hosted database that has filled its disk turns read-only instead.
_CAN_WRITE = """
SET LOCAL work_mem = '64kB';
SELECT count(*) > 0 AND current_setting('transaction_read_only') = 'off'
FROM generate_series(1, 5000)
"""
_asking = ThreadPoolExecutor(1, "health")


@dataclass(frozen=True)
class Health:
    database: bool
    redis: bool
    workers: bool
    model: bool


def report_worker_alive() -> None:
    with contextlib.suppress(RedisDown), redis_client() as redis:
        redis.set(_HEARTBEAT, 1, ex=_HEARTBEAT_SECONDS)


def has_worker() -> bool:
    with redis_client() as redis:
        return bool(redis.exists(_HEARTBEAT))


def check_health() -> Health:
    database = redis = workers = False
    # On another thread, so that a Postgres that is frozen is not waited for.
    answer = _asking.submit(copy_context().run, _can_write)
    with contextlib.suppress(RedisDown):
        workers, redis = has_worker(), True
    with contextlib.suppress(Error, TimeoutError):
        database = answer.result(DATABASE_SECONDS)
    answer.cancel()
    return Health(database, redis, workers, model=loader.current() is not None)


def _can_write() -> bool:
    with contextlib.closing(connection):
        return bool(sql.run(_CAN_WRITE)[0][0])
