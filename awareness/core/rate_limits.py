"""Count attempts in Redis, in a window that opens with the first one."""

import math

from awareness.core.errors import RateLimited
from awareness.core.redis import redis_client

_COUNT = """
local used = redis.call('incr', KEYS[1])
if used == 1 then redis.call('expire', KEYS[1], ARGV[1]) end
return {used, redis.call('pttl', KEYS[1])}
"""


def spend(bucket: str, *, limit: int, seconds: int, what: str) -> None:
    """Use one attempt, or raise RateLimited. The caller decides what RedisDown means."""
    with redis_client() as redis:
        used, milliseconds_left = redis.eval(_COUNT, 1, f"rate:{bucket}", seconds)
    if used > limit:
        wait = max(1, math.ceil(milliseconds_left / 1000))
        raise RateLimited(
            f"Too many {what}: the limit is {limit} in {seconds} s. Retry in {wait} s.",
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
