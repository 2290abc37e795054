"""Keep the requests that wait for a lock in a line on the event loop, where they hold nothing.

Only the first in each line asks Postgres again, so any number of them cost one thread, part of
the time. `core/lock_waits.py` is the other half of this.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from awareness.core.errors import Unavailable
from awareness.core.lock_waits import held_for_long
from awareness.core.tracing import Lock, Trace

Result = TypeVar("Result")

PATIENCE_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 120

_lines: WeakValueDictionary[Lock, asyncio.Lock] = WeakValueDictionary()


async def until_unblocked(attempt: Callable[[], Awaitable[Result]], trace: Trace) -> Result:
    deadline, patience = time.monotonic() + LONGEST_WAIT_SECONDS, PATIENCE_SECONDS
    trace.start_over(patience, is_first_in_line=False)
    result = await attempt()
    if not trace.is_blocked:
        return result
    lock = trace.locks[-1]
    held_for_long.add(lock)
    try:
        async with _lines.setdefault(lock, asyncio.Lock()):
            while time.monotonic() < deadline:
                trace.start_over(patience, is_first_in_line=True)
                result = await attempt()
                if not trace.is_blocked:
                    return result
                held_for_long.add(lock)
                # The more work that starting over wastes, the longer it is worth waiting.
                seconds = time.monotonic() - trace.attempt_began
                patience = max(PATIENCE_SECONDS, seconds - patience)
                await asyncio.sleep(2 * PATIENCE_SECONDS)
    finally:
        held_for_long.discard(lock)
    raise Unavailable("A long write has kept this memory locked. Try again.", retry_after=10)
