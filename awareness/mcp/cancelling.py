"""A host that gives up on a call says so in another request, and may keep the first one open.

The two can reach different processes, so the word goes through Redis. Without Redis it is lost, and
what is left is that no tool waits for as long as a host does.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from awareness.accounts.callers import Caller
from awareness.core import tracing
from awareness.core.ids import digest
from awareness.core.redis import RedisDown, redis_client
from awareness.protocol.rpc import CANCELLED, RpcError
from awareness.protocol.waiting import Hold

_KEPT_MILLISECONDS = 300_000


class Cancelled(RpcError):
    def __init__(self) -> None:
        super().__init__(CANCELLED, "Cancelled. Nothing was claimed.")


def note(caller: Caller, notification: dict[str, Any]) -> None:
    match notification:
        case {"method": "notifications/cancelled", "params": {"requestId": request_id}}:
            with suppress(RedisDown), redis_client() as redis:
                redis.set(_name(caller, request_id), "", px=_KEPT_MILLISECONDS)


@contextmanager
def unless_cancelled(caller: Caller, request_id: object, hold: Hold) -> Iterator[None]:
    """Only a call that has waited, or that has claimed a task, asks whether it was."""
    if hold.repeated and _was_cancelled(caller, request_id):
        raise Cancelled
    earlier = len(hold.undo)
    yield
    if hold.undo[earlier:] and _was_cancelled(caller, request_id):
        while hold.undo[earlier:]:
            hold.undo.pop()()
        raise Cancelled


def _was_cancelled(caller: Caller, request_id: object) -> bool:
    """Clients use their ids again, so word from before this request began does not count."""
    if trace := tracing.current.get():
        age = 1000 * (time.monotonic() - trace.began)
        with suppress(RedisDown), redis_client() as redis:
            left = redis.pttl(_name(caller, request_id))
            return left > 0 and _KEPT_MILLISECONDS - left < age
    return False


def _name(caller: Caller, request_id: object) -> str:
    return f"mcp:cancelled:{digest(caller.actor_id, request_id)}"
