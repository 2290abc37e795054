"""Go through the memories of every tenant, so that no one of them holds up the rest."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from uuid import UUID

from django.db import OperationalError, transaction
from django.db.models import QuerySet
from psycopg.errors import LockNotAvailable

from awareness.core import lock_waits, sql, tracing
from awareness.core.errors import NotFound
from memories.models import Memory, MemoryRow

logger = logging.getLogger(__name__)

Row = TypeVar("Row", bound=MemoryRow)
Step = Callable[[Memory], object]

PATIENCE_SECONDS = 2
SHIFT_SECONDS = 4


class Busy(Exception):
    """A lock was not to be had in time, and the transaction has been taken back."""


def memories_of(rows: QuerySet[Row]) -> list[Memory]:
    """The memories that these rows are in, each once and with nothing but its ids."""
    ids = rows.values_list("workspace_id", "memory_id").distinct("memory_id")
    return [Memory(workspace_id=workspace_id, id=memory_id) for workspace_id, memory_id in ids]


def sweep(memories: Iterable[Memory], step: Step) -> None:
    """Take the same step in each memory, as `take_steps` does."""
    take_steps((memory, step) for memory in memories)


def sweep_for_a_while(due: Callable[[], Iterable[Memory]], step: Callable[[Memory], bool]) -> bool:
    """Sweep again for as long as any step gets something done. Returns whether time ran out."""
    deadline, progressed = time.monotonic() + SHIFT_SECONDS, True

    def take_turn(memory: Memory) -> None:
        nonlocal progressed
        progressed |= step(memory)

    while progressed and time.monotonic() < deadline:
        progressed = False
        sweep(due(), take_turn)
    return progressed


def take_steps(steps: Iterable[tuple[Memory, Step]]) -> None:
    """Take each step in a transaction of its own, and give it its memory as that is then.

    A memory that stays locked, as by an import, is left for the next sweep. The first failure is
    raised at the end, so that the job is listed as failed.
    """
    busy: set[UUID] = set()
    failures: list[Exception] = []
    for memory, step in steps:
        if memory.id in busy:
            continue
        try:
            with impatient_transaction():
                # A deleted memory's rows outlast it until they are purged.
                step(Memory.objects.of(memory.workspace_id).filter(id=memory.id).first() or memory)
        except NotFound:
            continue
        except Busy:
            busy.add(memory.id)
        except Exception as error:
            # The type alone, since a message can quote what a tenant stored.
            logger.warning("The sweep failed in memory %s: %s", memory.id, type(error).__name__)
            failures.append(error)
    if failures:
        raise failures[0]


@contextmanager
def impatient_transaction() -> Iterator[None]:
    """For work that can be left for later. Raises Busy."""
    # The memory's lock sets its own limit, which it takes from the trace.
    trace = tracing.Trace.begin("")
    trace.start_over(PATIENCE_SECONDS, is_first_in_line=True)
    outer = tracing.current.set(trace)
    try:
        with transaction.atomic():
            sql.run(f"SELECT {lock_waits.LIMIT}", {"lock_timeout": lock_waits.timeout_for("rows")})
            yield
    except OperationalError as error:
        if isinstance(error.__cause__, LockNotAvailable):
            raise Busy from error
        raise
    finally:
        tracing.current.reset(outer)
