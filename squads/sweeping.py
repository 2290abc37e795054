"""Go through the rows of every tenant, so that no one of them holds up the rest."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from uuid import UUID

from django.db import transaction
from psycopg.errors import LockNotAvailable

from awareness.core import lock_waits, sql, tracing
from awareness.core.errors import NotFound
from memories.models import Memory, MemoryRow

logger = logging.getLogger(__name__)

Row = TypeVar("Row", bound=MemoryRow)

PATIENCE_SECONDS = 2


def sweep(rows: Iterable[Row], step: Callable[[Memory, Row], object]) -> None:
    """Take the step for each row, in a transaction of its own.

    A memory that stays locked, as by an import, is left for the next sweep. The first failure is
    raised at the end, so that the job is listed as failed.
    """
    busy: set[UUID] = set()
    failures: list[Exception] = []
    for row in (each for each in rows if each.memory_id not in busy):
        try:
            with _impatient_transaction():
                step(Memory.objects.of(row.workspace_id).get(id=row.memory_id), row)
        except (Memory.DoesNotExist, NotFound):
            continue
        except Exception as error:
            if isinstance(error.__cause__, LockNotAvailable):
                busy.add(row.memory_id)
                continue
            # The type alone, since a message can quote what a tenant stored.
            logger.warning("The sweep failed at %r: %s", row, type(error).__name__)
            failures.append(error)
    if failures:
        raise failures[0]


@contextmanager
def _impatient_transaction() -> Iterator[None]:
    # The memory's lock sets its own limit, which it takes from the trace.
    trace = tracing.Trace.begin("")
    trace.start_over(PATIENCE_SECONDS, is_first_in_line=True)
    outer = tracing.current.set(trace)
    try:
        with transaction.atomic():
            sql.run(f"SELECT {lock_waits.LIMIT}", {"lock_timeout": lock_waits.timeout_for("board")})
            yield
    finally:
        tracing.current.reset(outer)
