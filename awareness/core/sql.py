"""Plain SQL, for the statements that the ORM cannot express or builds too slowly."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db import connection


def run(statement: str, params: Mapping[str, Any] | Sequence[Any] | None = None) -> list[Any]:
    """Return the rows of the last statement. Several share one transaction, so SET LOCAL holds."""
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        while cursor.nextset():
            pass
        return list(cursor.fetchall()) if cursor.description else []


def fetch(query: str, params: Mapping[str, Any] | Sequence[Any]) -> list[Any]:
    """Run one query whose result is large, and so is worth receiving in binary."""
    with connection.cursor() as cursor:
        # Django's wrapper stays, for its errors and its log, around a server-binding cursor.
        cursor.cursor = psycopg.Cursor(connection.connection)
        cursor.cursor.format = psycopg.pq.Format.BINARY
        cursor.execute(query, params)
        return list(cursor.fetchall())


@contextmanager
def sole_turn(lock: int) -> Iterator[bool]:
    """Try a lock for work that spans transactions. Yields whether it was had.

    PgBouncer cannot keep a session's lock, so a transaction on another connection holds it. That
    one has no snapshot while it is idle, so a concurrent index build does not wait for it.
    """
    with (
        connection.wrap_database_errors,
        psycopg.connect(**connection.get_connection_params()) as other,
    ):
        other.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield other.execute("SELECT pg_try_advisory_xact_lock(%s)", [lock]).fetchone() == (True,)


def bigints(values: Iterable[int]) -> str:
    """An array literal: far quicker to build than a list is to adapt. Cast it to bigint[]."""
    return "{" + ",".join(map(str, values)) + "}"
