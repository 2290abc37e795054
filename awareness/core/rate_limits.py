"""Count attempts in Redis, in a window that opens with the first one."""

import math
import threading
import time
from dataclasses import dataclass, field
from functools import lru_cache

from awareness.core.errors import RateLimited
from awareness.core.redis import redis_client

# A process draws this part of a limit at a time, so that few requests wait for Redis.
_DRAWN = 1 / 100

_DRAW = """
local used = redis.call('incrby', KEYS[1], ARGV[2]) - ARGV[2]
if used == 0 then redis.call('expire', KEYS[1], ARGV[1]) end
return {used, redis.call('pttl', KEYS[1])}
"""


@dataclass
class _InHand:
    """Attempts that Redis has counted already, and this process has not yet used."""

    attempts: int = 0
    window_ends: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=4096)
def _in_hand(bucket: str, limit: int) -> _InHand:
    return _InHand()


def spend(bucket: str, *, limit: int, seconds: int, what: str) -> None:
    """Use one attempt, or raise RateLimited. The caller decides what RedisDown means."""
    hand = _in_hand(bucket, limit)
    with hand.lock:
        if hand.attempts <= 0 or time.monotonic() >= hand.window_ends:
            wanted = max(1, int(limit * _DRAWN))
            with redis_client() as redis:
                used, milliseconds_left = redis.eval(_DRAW, 1, f"rate:{bucket}", seconds, wanted)
            hand.attempts = min(wanted, limit - used)
            hand.window_ends = time.monotonic() + milliseconds_left / 1000
        if hand.attempts > 0:
            hand.attempts -= 1
            return
    wait = max(1, math.ceil(hand.window_ends - time.monotonic()))
    raise RateLimited(
        f"Too many {what}: the limit is {limit} in {seconds} s. Retry in {wait} s.",
        plainly=f"Too many {what}. Try again in {math.ceil(wait / 60)} min.",
        retry_after=wait,
    )


def refund(bucket: str) -> None:
    """Give back an attempt that turned out to be honest."""
    with redis_client() as redis:
        redis.eval(
            "if redis.call('exists', KEYS[1]) == 1 then redis.call('decr', KEYS[1]) end",
            1,
            f"rate:{bucket}",
        )
