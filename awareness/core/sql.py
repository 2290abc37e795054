"""Plain SQL, for the statements that the ORM cannot express or builds too slowly."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar
from uuid import UUID

import psycopg
import psycopg.sql
from django.db import DEFAULT_DB_ALIAS, connection, models
from django.db.models import QuerySet
from django.db.models.base import ModelState

Row = TypeVar("Row", bound=models.Model)

_SET_LOCALLY = "SELECT set_config(key, value, true) FROM json_each_text(%s)"


def execute(statement: str, params: Mapping[str, Any]) -> list[Any]:
    """Run one statement of a hot path. Postgres keeps its plan, and answers in binary."""
    return _execute(statement, params)[1]


def load(model: type[Row], statement: str, params: Mapping[str, Any]) -> list[Row]:
    """Make an instance of each row. Fields that it lacks are deferred, and others are added."""
    names, rows = _execute(statement, params)
    instances = []
    for row in rows:
        # As unpickling does. `Model.__init__` would cost more than the query.
        instance = model.__new__(model)
        vars(instance).update(zip(names, row, strict=True), _state=(state := ModelState()))
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        instances.append(instance)
    return instances


def execute_under(
    settings: Mapping[str, str], statement: str, params: Mapping[str, Any]
) -> list[Any]:
    """Like `execute`, with settings for its transaction, which are sent in the same round trip."""
    return _execute(statement, params, settings)[1]


def _execute(
    statement: str, params: Mapping[str, Any], settings: Mapping[str, str] | None = None
) -> tuple[list[str], list[Any]]:
    with connection.cursor() as cursor:
        # Django's wrapper stays, for its errors and its log, around a server-binding cursor.
        cursor.cursor = bound = psycopg.Cursor(driver := connection.connection)
        bound.format = psycopg.pq.Format.BINARY
        if settings:
            with connection.wrap_database_errors, driver.pipeline():
                psycopg.Cursor(driver).execute(_SET_LOCALLY, [json.dumps(settings)])
                cursor.execute(statement, params)
        else:
            cursor.execute(statement, params)
        result = bound.pgresult
        if result is None or result.status != psycopg.pq.ExecStatus.TUPLES_OK:
            return [], []
        names = [(result.fname(column) or b"").decode() for column in range(result.nfields)]
        return names, bound.fetchall()


def run(statement: str, params: Mapping[str, Any] | Sequence[Any] | None = None) -> list[Any]:
    """For DDL and for work that is rare, which is planned afresh. Returns the last rows."""
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        while cursor.nextset():
            pass
        return list(cursor.fetchall()) if cursor.description else []


@contextmanager
def sole_turn(lock: int) -> Iterator[bool]:
    """Try a lock for work that spans transactions. Yields whether it was had.

    PgBouncer cannot keep a session's lock, so a transaction on another connection holds it. That
    one has no snapshot while it is idle, so a concurrent index build does not wait for it.
    """
    with (
        connection.wrap_database_errors,
        # After an error it is only closed: a server that has frozen would not answer a rollback.
        closing(psycopg.connect(**connection.get_connection_params())) as other,
    ):
        other.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield other.execute("SELECT pg_try_advisory_xact_lock(%s)", [lock]).fetchone() == (True,)
        other.rollback()


def columns(model: type[models.Model], *, without: Collection[str] = (), of: str = "") -> str:
    """In place of `*`, with which a kept plan would fail once a migration had added a column."""
    names = [x.attname for x in model._meta.concrete_fields if x.name not in without]
    return ", ".join(f"{of or model._meta.db_table}.{name}" for name in names)


def array(values: Iterable[int | UUID]) -> str:
    """An array's text: far quicker to build than a list is to adapt. Cast it where it is used."""
    return "{" + ",".join(map(str, values)) + "}"


def records(rows: Iterable[Mapping[str, Any]]) -> str:
    """Rows for json_to_recordset."""
    return json.dumps(list(rows), ensure_ascii=False, default=str)


def constant(value: str | UUID) -> str:
    """A value to write into a statement, where the planner must see it."""
    return psycopg.sql.quote(str(value)).replace("%", "%%")


def subquery(rows: QuerySet[Any, Any]) -> str:
    """The ORM's statement, to write into one of our own."""
    statement, params = rows.query.get_compiler(connection=connection, elide_empty=False).as_sql()
    return str(connection.ops.compose_sql(statement, params)).replace("%", "%%")  # type: ignore[attr-defined]
