"""How long a request waits for a lock in Postgres, where it takes up a thread and a connection.

After that its transaction fails, and `serving/blocked.py` starts it over. A job, or a request that
has committed something and so cannot start over, waits for as long as it takes.
"""

from uuid import UUID

from awareness.core import tracing
from awareness.core.tracing import Lock

# Part of a statement that is about to lock. The limit holds for the rest of its transaction.
LIMIT = "set_config('lock_timeout', %(lock_timeout)s, true)"

# What requests are waiting for outside Postgres. There is no use in one more waiting inside.
held_for_long: set[Lock] = set()


def timeout_for(name: str, memory_id: UUID | None = None) -> str:
    """The value of `lock_timeout` for `LIMIT`. Those who name the same lock wait in one line."""
    if (trace := tracing.current.get()) is None:
        return "0"
    trace.locks.append(lock := Lock(name, memory_id))
    if trace.patience and lock in held_for_long and not trace.is_first_in_line:
        return "1ms"
    return f"{round(1000 * trace.patience)}ms"


def cannot_start_over() -> None:
    if trace := tracing.current.get():
        trace.patience = 0
