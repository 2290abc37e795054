"""Bulk work gives way to small requests.

Threads share one interpreter. A recall lets go of it dozens of times, and would wait behind an
import each time that it wanted it back.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

BULK_BYTES = 64 * 1024
# Bulk work may wait this many times as long as it has worked, so it is slowed but never starved.
PATIENCE = 4
_LONGEST_WAIT = 0.25

_calm = threading.Condition()
_small_requests = 0
_thread = threading.local()


@contextmanager
def serving(body_bytes: int, in_a_flood: bool = False) -> Iterator[None]:
    global _small_requests
    _thread.bulk = in_a_flood or body_bytes > BULK_BYTES
    _thread.allowance = _LONGEST_WAIT
    with _calm:
        _small_requests += not _thread.bulk
    try:
        yield
    finally:
        with _calm:
            _small_requests -= not _thread.bulk
            _calm.notify_all()
        _thread.bulk = False


def giving_way(items: Iterable[Item]) -> Iterator[Item]:
    """In a bulk request, pause between items while small requests are being served."""
    for item in items:
        if not getattr(_thread, "bulk", False):
            yield item
            continue
        began = time.monotonic()
        with _calm:
            _calm.wait_for(lambda: not _small_requests, _thread.allowance)
        resumed = time.monotonic()
        yield item
        earned = PATIENCE * (time.monotonic() - resumed) - (resumed - began)
        _thread.allowance = min(max(_thread.allowance + earned, 0), _LONGEST_WAIT)
