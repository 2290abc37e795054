"""Decide when to ask the caller's own model to turn recent events into knowledge.

Each request costs its user a model call, so events gather first. Their ids wait in Redis:
losing them only puts off a question.
"""

import contextlib
from collections.abc import Sequence

from awareness.core.ids import digest
from awareness.core.redis import RedisDown, redis_client
from memories.models import Memory

EVENTS_PER_REQUEST = 6
# More than this at once is an import, which nobody is reading the replies of.
MOST_AT_ONCE = 50
_KEPT_SECONDS = 7 * 86_400
MECHANICAL = frozenset(
    """code_change tool_use session_checkpoint context_checkpoint session_end file_index
    code_index heartbeat""".split()  # noqa: SIM905
)

_GATHER = """
redis.call('sadd', KEYS[1], unpack(ARGV, 3))
redis.call('expire', KEYS[1], ARGV[2])
if redis.call('scard', KEYS[1]) < tonumber(ARGV[1]) then return {} end
local ids = redis.call('smembers', KEYS[1])
redis.call('del', KEYS[1])
return ids
"""


def gather(memory: Memory, session_id: str, user_id: str, event_ids: Sequence[str]) -> list[str]:
    """Return the session's unprocessed events once there are enough, and start again."""
    if 0 < len(event_ids) <= MOST_AT_ONCE:
        with contextlib.suppress(RedisDown), redis_client() as redis:
            limits = (str(EVENTS_PER_REQUEST), str(_KEPT_SECONDS))
            due = redis.eval(_GATHER, 1, _key(memory, session_id, user_id), *limits, *event_ids)
            return [each.decode() for each in due]
    return []


def mark_processed(memory: Memory, session_id: str, user_id: str) -> None:
    with contextlib.suppress(RedisDown), redis_client() as redis:
        redis.delete(_key(memory, session_id, user_id))


def _key(memory: Memory, session_id: str, user_id: str) -> str:
    return f"unprocessed:{digest(memory.id, session_id, user_id)}"
