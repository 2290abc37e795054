"""Cut a long request into turns, between which `serving/admission.py` lets others go first."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.db import connection

from awareness.core import tracing

Item = TypeVar("Item")

WORK_SECONDS = 0.005


def giving_way(items: Iterable[Item]) -> Iterator[Item]:
    """Within a transaction it never waits, since others may be waiting for that one's locks."""
    trace, turn_began = tracing.current.get(), time.monotonic()
    for item in items:
        if trace and time.monotonic() - turn_began >= WORK_SECONDS:
            if not connection.in_atomic_block:
                trace.next_turn()
            turn_began = time.monotonic()
        yield item
