"""Go through the rows of every tenant, so that no one of them holds up the rest."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from uuid import UUID

from django.db import OperationalError, transaction
from psycopg.errors import LockNotAvailable

from awareness.core import lock_waits, sql, tracing
from awareness.core.errors import NotFound
from memories.models import Memory, MemoryRow

logger = logging.getLogger(__name__)

Row = TypeVar("Row", bound=MemoryRow)

PATIENCE_SECONDS = 2


class Busy(Exception):
    """A lock was not to be had in time, and the transaction has been taken back."""


def sweep(rows: Iterable[Row], step: Callable[[Memory, Row], object]) -> None:
    """Take the step for each row, in a transaction of its own.

    A memory that stays locked, as by an import, is left for the next sweep. The first failure is
    raised at the end, so that the job is listed as failed.
    """
    busy: set[UUID] = set()
    failures: list[Exception] = []
    for row in (each for each in rows if each.memory_id not in busy):
        try:
            with impatient_transaction():
                # A deleted memory's rows outlast it until they are purged.
                found = Memory.objects.of(row.workspace_id).filter(id=row.memory_id).first()
                step(found or row.home, row)
        except NotFound:
            continue
        except Busy:
            busy.add(row.memory_id)
        except Exception as error:
            # The type alone, since a message can quote what a tenant stored.
            logger.warning("The sweep failed at %r: %s", row, type(error).__name__)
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
