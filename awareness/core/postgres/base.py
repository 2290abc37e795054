"""Django's Postgres backend, made to fail at once during an outage and to resume at once after.

Left alone, the pool keeps each request waiting for its whole timeout, and reconnects ever more
slowly the longer that Postgres has been away. A Postgres that is frozen would be waited for without
end, since its machine goes on acknowledging what is sent, even after a replica has taken over.
"""

import logging
import threading
import time
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

import psycopg
from django.db.backends.postgresql import base, features
from psycopg.errors import ConnectionTimeout
from psycopg_pool import PoolTimeout

from awareness.core import lock_waits, tracing
from awareness.core.postgres.connections import Connection
from awareness.core.text import one_line

logger = logging.getLogger(__name__)

PROBE_EVERY_SECONDS = 0.5
PROBE_SECONDS = 3
# The least `connect_timeout` that libpq allows.
_SHORTEST_TIMEOUT = 2
# Each lasts as long as the pool's timeout.
_WAITS_FOR_A_CONNECTION = 10

# A pooler makes up the process id that it reports, so this changes only a session of our own.
# Kept plans outlive the small tables that they were made for, so they must not scan tables.
_KEEP_PLANS = """
SELECT pg_postmaster_start_time(), set_config('plan_cache_mode', 'force_generic_plan', false),
       set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false)
WHERE pg_backend_pid() = %s
"""
_RUNS_BEFORE_PREPARING = 1
_MOST_PREPARED = 250

_probing = threading.Lock()
# Set only during an outage.
_next_probe: float | None = None


class DatabaseFeatures(features.DatabaseFeatures):
    # What Django takes for the primary key of a tenant's table is only a part of it.
    allows_group_by_selected_pks = False


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = DatabaseFeatures

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if _next_probe is not None:
            self._require_postgres(conn_params)
        for _ in range(_WAITS_FOR_A_CONNECTION):
            try:
                return self._take_from_pool(conn_params)
            except PoolTimeout:
                self._require_postgres(conn_params)
        raise psycopg.OperationalError("No connection to Postgres came free.")

    def _take_from_pool(self, conn_params: dict[str, Any]) -> Any:
        while True:
            connection = super().get_new_connection(conn_params)
            connection.on_silence = partial(
                self._require_an_answer, conn_params, connection.server_started_at
            )
            if connection.is_usable():
                return connection
            # Postgres has restarted or failed over, and the pool replaces what comes back closed.
            connection.close()
            connection._pool.putconn(connection)
            _refuse_in_an_outage()

    def _configure_connection(self, connection: Connection) -> bool:
        """Prepare statements, unless a pooler could send the next one to another session."""
        changed = super()._configure_connection(connection)  # type: ignore[misc]
        if own := connection.execute(_KEEP_PLANS, [connection.info.backend_pid]).fetchone():
            connection.server_started_at = own[0]
            connection.prepare_threshold = _RUNS_BEFORE_PREPARING
            connection.prepared_max = _MOST_PREPARED
        return bool(changed)

    def commit(self) -> None:
        lock_waits.cannot_start_over()
        super().commit()

    def chunked_cursor(self) -> Any:
        # Outside a transaction, PgBouncer would send each fetch to a different session.
        return super().chunked_cursor() if self.in_atomic_block else self.cursor()

    def _require_postgres(self, conn_params: dict[str, Any]) -> None:
        """During an outage one thread asks now and then, and the others do not wait for it."""
        if _probing.acquire(blocking=_next_probe is None):
            try:
                if _next_probe is None or time.monotonic() >= _next_probe:
                    self._probe(conn_params)
            finally:
                _probing.release()
        _refuse_in_an_outage()

    def _require_an_answer(self, conn_params: dict[str, Any], started_at: datetime | None) -> None:
        """Nobody waits for a server that another has replaced. Short of that, a job waits."""
        answering = None
        if tracing.current.get():
            answering = self._ask_for_a_request(conn_params)
        elif started_at:
            with suppress(psycopg.OperationalError):
                answering = _ask_start_time(conn_params)
        if started_at and answering and answering != started_at:
            # The pool's other connections lead to the old one too.
            self.pool.drain()
            raise psycopg.OperationalError("Another Postgres has taken over.")

    def _ask_for_a_request(self, conn_params: dict[str, Any]) -> datetime | None:
        """A request waits for a slow statement only while Postgres answers others."""
        with _probing:
            began = time.monotonic()
            try:
                if _next_probe is None:
                    return _ask_start_time(conn_params)
            except psycopg.OperationalError as error:
                # To refuse one more connection is to answer. The error's type would not tell,
                # since of several hosts it is only the last one's.
                if time.monotonic() - began >= _SHORTEST_TIMEOUT:
                    self._begin_outage(error)
        _refuse_in_an_outage()
        return None

    def _probe(self, conn_params: dict[str, Any]) -> None:
        global _next_probe
        try:
            _ask_start_time(conn_params)
        except psycopg.OperationalError as error:
            self._begin_outage(error)
        else:
            if _next_probe is not None:
                logger.warning("Postgres is back.")
            _next_probe = None

    def _begin_outage(self, error: psycopg.Error) -> None:
        global _next_probe
        if _next_probe is None:
            logger.error("Postgres is unavailable: %s", one_line(error))
        _next_probe = time.monotonic() + PROBE_EVERY_SECONDS
        if pool := self._connection_pools.pop(self.alias, None):  # type: ignore[attr-defined]
            pool.close(timeout=0)


def _refuse_in_an_outage() -> None:
    if _next_probe is not None:
        raise psycopg.OperationalError("Postgres is unavailable.")


def _ask_start_time(conn_params: dict[str, Any]) -> datetime:
    def give_up_in_time() -> None:
        if time.monotonic() > deadline:
            raise ConnectionTimeout("It does not answer.")

    with Connection.connect(**conn_params, autocommit=True) as probe:
        probe.on_silence, deadline = give_up_in_time, time.monotonic() + PROBE_SECONDS
        # PgBouncer accepts a connection even with nothing behind it.
        started_at: datetime = probe.execute("SELECT pg_postmaster_start_time()").fetchall()[0][0]
    return started_at
