"""Share a process's threads between tenants, so that one tenant's flood queues behind itself.

Threads share one interpreter, so a request is slowed by every other that runs beside it. A fair
place in the queue is therefore not enough: a tenant with neighbours also runs few at a time.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from awareness.core import metrics
from awareness.core.errors import Unavailable

LONGEST_WAIT_SECONDS = 20
# A tenant is alone when no other has been seen for this long.
NEIGHBOUR_SECONDS = 60
# An older request is waiting on something or is bulk work, and must not hold up its tenant.
FRESH_SECONDS = 0.25
# With this many waiting, a tenant is asking for more than it is given.
BACKLOG = 4


@dataclass
class _Tenant:
    waiting: deque[asyncio.Future[float]] = field(default_factory=deque)
    # When each of its running requests was let in.
    running: list[float] = field(default_factory=list)
    # When it was last let in, or else when it came.
    turn: float = field(default_factory=time.monotonic)

    @property
    def is_flooding(self) -> bool:
        return len(self.waiting) >= BACKLOG

    def fresh(self, now: float) -> int:
        return sum(now - began < FRESH_SECONDS for began in self.running)


class Gate:
    """One for each event loop."""

    def __init__(self, threads: int) -> None:
        self._threads = self._free = threads
        self._tenants: dict[Hashable, _Tenant] = {}
        self._latest: Hashable = None
        self._shared_until = 0.0
        self._timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def turn(self, name: Hashable) -> AsyncIterator[bool]:
        """Yields whether the request is part of a flood, and should give way to neighbours."""
        tenant = self._tenants.setdefault(name, _Tenant())
        let_in = asyncio.get_running_loop().create_future()
        tenant.waiting.append(let_in)
        try:
            self._admit()
            if not let_in.done():
                with metrics.QUEUED.track_inprogress():
                    await asyncio.wait([let_in], timeout=LONGEST_WAIT_SECONDS)
            if not let_in.done():
                raise Unavailable("Too many requests are waiting. Send fewer.", retry_after=5)
            yield tenant.is_flooding and time.monotonic() < self._shared_until
        finally:
            if let_in.done():
                tenant.running.remove(let_in.result())
                self._free += 1
            else:
                tenant.waiting.remove(let_in)
            if not (tenant.running or tenant.waiting):
                del self._tenants[name]
            self._admit()

    def notice(self, name: Hashable) -> None:
        """A tenant has been served, as opposed to a visitor or a caller with a wrong key."""
        if self._latest not in (None, name):
            self._shared_until = time.monotonic() + NEIGHBOUR_SECONDS
        self._latest = name

    def _admit(self) -> None:
        now = time.monotonic()
        while self._free and (due := [x for x in self._tenants.values() if self._is_due(x, now)]):
            tenant = min(due, key=lambda each: (len(each.running), each.turn))
            tenant.turn = time.monotonic()
            tenant.running.append(now)
            tenant.waiting.popleft().set_result(now)
            self._free -= 1
        if self._timer:
            self._timer.cancel()
        if self._free and any(each.waiting for each in self._tenants.values()):
            # What holds them back is growing older.
            self._timer = asyncio.get_running_loop().call_later(FRESH_SECONDS / 4, self._admit)

    def _is_due(self, tenant: _Tenant, now: float) -> bool:
        if not tenant.waiting:
            return False
        if tenant.is_flooding and now - tenant.turn < FRESH_SECONDS:
            modest = (each for each in self._tenants.values() if not each.is_flooding)
            if any(each.fresh(now) for each in modest):
                return False
        if not tenant.running:
            return True
        # One thread is kept for a tenant that has none.
        if self._free == 1:
            return False
        others_are_here = len(self._tenants) > 1
        if not others_are_here and now > self._shared_until:
            return True
        at_a_time = 1 if others_are_here or tenant.is_flooding else 2
        return tenant.fresh(now) < at_a_time and len(tenant.running) < self._threads // 2
