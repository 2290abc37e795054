"""Share a process between workspaces, so that one workspace's flood waits behind itself.

The gate counts how long each workspace's requests have lately run, and a workspace that has used
much is busy. While it has neighbours, a busy workspace's next turn waits until neither it nor one
that has used less is running. A turn is one request, or a few items of a long one.

A fair place in the queue would not be enough: threads share one interpreter, so a request is
slowed by every other that runs beside it.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from awareness.core import metrics
from awareness.core.errors import Unavailable

LONGEST_WAIT_SECONDS = 20
# Time that was used fades from the count at this pace, so nobody stays busy by waiting.
LATELY_SECONDS = 1.0
BUSY_SECONDS = 0.25
# A turn counts for no longer than this, so that one slow request holds nobody up.
TURN_SECONDS = 0.25
# A workspace is a neighbour of the others until it has been away for this long.
NEIGHBOUR_SECONDS = 10
_LOOK_AGAIN_SECONDS = 0.02

# Visitors, wrong keys, and keys that are being seen for the first time. They are no neighbour.
STRANGERS = None


@dataclass(eq=False)
class _Account:
    name: Hashable
    charged_at: float
    charged: float = 0
    waiting: deque["Place"] = field(default_factory=deque)
    threads: int = 0

    def used(self, now: float) -> float:
        return self.charged * math.exp((self.charged_at - now) / LATELY_SECONDS)

    def is_here(self, now: float) -> bool:
        return bool(self.threads or self.waiting) or now - self.charged_at < NEIGHBOUR_SECONDS


@dataclass(eq=False)
class Place:
    """A request at the gate. Once it has a thread, it keeps that between its turns."""

    account: _Account
    has_thread: bool = False
    let_in: asyncio.Future[None] = field(init=False)


class Gate:
    """One for each event loop."""

    def __init__(self, threads: int) -> None:
        self._threads = self._free = threads
        self._accounts: dict[Hashable, _Account] = {}
        # Those that have requests waiting, in the order in which they are due.
        self._queue: list[_Account] = []
        # When each turn began.
        self._running: dict[Place, float] = {}
        self._tidied_at = 0.0
        self._timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def place(self, name: Hashable) -> AsyncIterator[Place]:
        self._forget_the_absent()
        if name not in self._accounts:
            self._accounts[name] = _Account(name, time.monotonic())
        place = Place(self._accounts[name])
        try:
            self._line_up(place)
            if not place.has_thread:
                with metrics.QUEUED.track_inprogress():
                    await asyncio.wait([place.let_in], timeout=LONGEST_WAIT_SECONDS)
            if not place.has_thread:
                raise Unavailable("Too many requests are waiting. Send fewer.", retry_after=5)
            yield place
        finally:
            self._leave(place)

    async def next_turn(self, place: Place) -> None:
        """End the turn of a request that has more to do, and wait for another."""
        if place in self._running:
            self._end_turn(place)
            self._line_up(place)
            await place.let_in

    def has_neighbours(self, name: Hashable) -> bool:
        not_neighbours = sum(each in self._accounts for each in {name, STRANGERS})
        return len(self._accounts) > not_neighbours

    def _line_up(self, place: Place) -> None:
        place.let_in = asyncio.get_running_loop().create_future()
        if not place.account.waiting:
            self._queue.append(place.account)
        place.account.waiting.append(place)
        self._admit()

    def _leave(self, place: Place) -> None:
        account = place.account
        if place in self._running:
            self._end_turn(place)
        else:
            place.let_in.cancel()
            account.waiting.remove(place)
            if not account.waiting:
                self._queue.remove(account)
        if place.has_thread:
            account.threads -= 1
            self._free += 1
        self._admit()

    def _admit(self) -> None:
        now = time.monotonic()
        while due := [place for each in self._queue if (place := self._next_of(each, now))]:
            # Those that are not busy are all equal, and go in the order of the queue.
            self._begin_turn(min(due, key=lambda x: max(x.account.used(now), BUSY_SECONDS)), now)
        if self._queue and not self._timer:
            # What holds them back may only need time to pass.
            self._timer = asyncio.get_running_loop().call_later(_LOOK_AGAIN_SECONDS, self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self._admit()

    def _next_of(self, account: _Account, now: float) -> Place | None:
        place: Place | None = None
        if self._may_have_a_thread(account):
            place = account.waiting[0]
        elif account.threads:
            place = next((each for each in account.waiting if each.has_thread), None)
        return None if place is None or self._must_give_way(account, now) else place

    def _may_have_a_thread(self, account: _Account) -> bool:
        if not account.threads:
            return self._free > 0
        # The last one is kept for a workspace that has none.
        is_modest = account.threads < self._threads // 2 or not self.has_neighbours(account.name)
        return self._free > 1 and is_modest

    def _must_give_way(self, account: _Account, now: float) -> bool:
        used = account.used(now)
        if used <= BUSY_SECONDS or not self.has_neighbours(account.name):
            return False
        return any(
            now - began < TURN_SECONDS and place.account.used(now) <= used
            for place, began in self._running.items()
        )

    def _begin_turn(self, place: Place, now: float) -> None:
        account = place.account
        account.waiting.remove(place)
        self._queue.remove(account)
        if account.waiting:
            self._queue.append(account)
        if not place.has_thread:
            place.has_thread = True
            account.threads += 1
            self._free -= 1
        self._running[place] = now
        if not place.let_in.done():
            place.let_in.set_result(None)

    def _end_turn(self, place: Place) -> None:
        account, now = place.account, time.monotonic()
        seconds = min(now - self._running.pop(place), TURN_SECONDS)
        account.charged, account.charged_at = account.used(now) + seconds, now

    def _forget_the_absent(self) -> None:
        now = time.monotonic()
        if now - self._tidied_at > 1:
            self._accounts = {name: x for name, x in self._accounts.items() if x.is_here(now)}
            self._tidied_at = now
