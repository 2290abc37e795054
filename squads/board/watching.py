"""Wait for boards to change, holding no thread and no connection for any one waiter.

One query asks Postgres about every watched board, each second and whenever Redis nudges. So a
lost nudge costs a second, and a lapsed lease is noticed with no worker running.
"""

import asyncio
import contextlib
import logging
from contextvars import Context
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from django.db import Error, connection
from redis import RedisError
from redis.asyncio import Redis

from awareness.core import shutdown
from squads.board.state import CHANNEL, BoardState

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
# Changes that come faster than this are seen together.
_LEAST_GAP = 0.02


@dataclass(frozen=True)
class Watch:
    memory_id: UUID
    # The last entry of the log that the waiter knows of.
    after: int
    # Wake only for a task that can be claimed.
    for_ready: bool = False

    def is_due(self, state: BoardState | None) -> bool:
        if state is None or state.has_lapsed_lease:
            return True
        return (state.last_ready if self.for_ready else state.last_entry) > self.after


class Watcher:
    """One for each event loop."""

    def __init__(self) -> None:
        self._waiting: dict[asyncio.Future[None], Watch] = {}
        self._watched: set[bytes] = set()
        self._nudged = asyncio.Event()
        # They outlive the request that starts them, and must not log under its trace id.
        jobs = (self._poll(), self._listen())
        self._tasks = [asyncio.create_task(job, context=Context()) for job in jobs]

    def changed(self, watch: Watch) -> asyncio.Future[None]:
        """Done when the board has changed or the process is stopping. Cancel it to stop waiting."""
        change = asyncio.get_running_loop().create_future()
        self._waiting[change] = watch
        change.add_done_callback(self._waiting.pop)
        # The board may have changed since the waiter read it.
        self._nudged.set()
        return change

    async def _poll(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._nudged.wait(), POLL_SECONDS)
            self._nudged.clear()
            waiting = [*self._waiting.items()]
            memory_ids = {watch.memory_id for _, watch in waiting}
            self._watched = {each.bytes for each in memory_ids}
            states = await _states_of(memory_ids) if waiting else {}
            for change, watch in waiting:
                due = shutdown.begun.is_set() or watch.is_due(states.get(watch.memory_id))
                if due and not change.done():
                    change.set_result(None)
            await asyncio.sleep(_LEAST_GAP)

    async def _listen(self) -> None:
        while True:
            try:
                with contextlib.suppress(RedisError, OSError):
                    await self._take_nudges()
            except Exception:
                logger.exception("Nudges could not be heard.")
            await asyncio.sleep(POLL_SECONDS)

    async def _take_nudges(self) -> None:
        redis = Redis.from_url(settings.REDIS_URL)
        async with redis, redis.pubsub() as channel:
            await channel.subscribe(CHANNEL)
            async for message in channel.listen():
                if message["data"] in self._watched:
                    self._nudged.set()


async def _states_of(memory_ids: set[UUID]) -> dict[UUID, BoardState]:
    """After a failure there are none, so that every waiter asks its view again."""
    try:
        return await asyncio.to_thread(_read, memory_ids)
    except Error as error:
        logger.warning("Boards could not be watched: %s", type(error).__name__)
    except Exception:
        logger.exception("Boards could not be watched.")
        # The views may well succeed and come straight back, which must not become a tight loop.
        await asyncio.sleep(POLL_SECONDS)
    return {}


def _read(memory_ids: set[UUID]) -> dict[UUID, BoardState]:
    # Imported late, since the web server imports this module before any model can be.
    from squads.board.rows import read_states

    try:
        return read_states([*memory_ids])
    finally:
        # Back to the pool.
        connection.close()
