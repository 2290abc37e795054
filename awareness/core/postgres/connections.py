"""psycopg's connection, made to notice that its server has gone, is silent or is read-only."""

import select
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, Self

import psycopg
from psycopg.abc import PQGen

# A connection that was in use this lately is trusted, unless its server has hung up.
TRUSTED_SECONDS = 1
SILENT_SECONDS = 1
# A read-only server is used for this long. By then its address may lead to a new primary.
READ_ONLY_SECONDS = 1
# Postgres reports these whenever they change, so reading them costs no round trip.
_READ_ONLY_SIGNS = ("in_hot_standby", "default_transaction_read_only")
_ADDRESS = ("host", "hostaddr", "port")

_last_reached: dict[str, str] = {}


class Connection(psycopg.Connection[Any]):
    # Called whenever the server has been silent for a while. It ends the wait by raising.
    on_silence: Callable[[], None] | None = None
    # It tells one server from another at the same address. Behind a pooler it is not known.
    server_started_at: datetime | None = None
    _opened_at = _used_at = 0.0

    @classmethod
    def connect(cls, conninfo: str = "", **params: Any) -> Self:
        connection = super().connect(conninfo, **_with_last_reached_first(params))
        connection._opened_at = time.monotonic()
        _last_reached.update({name: str(getattr(connection.info, name)) for name in _ADDRESS})
        return connection

    def is_usable(self) -> bool:
        """For an idle connection. In a busy process this costs no round trip."""
        return self._is_alive() and not self._is_left_read_only()

    def _is_left_read_only(self) -> bool:
        is_old = time.monotonic() - self._opened_at > READ_ONLY_SECONDS
        return is_old and "on" in map(self.info.parameter_status, _READ_ONLY_SIGNS)

    def _is_alive(self) -> bool:
        hung_up = select.poll()
        hung_up.register(self.pgconn.socket, select.POLLIN)
        if time.monotonic() - self._used_at < TRUSTED_SECONDS and not hung_up.poll(0):
            return True
        try:
            self.execute("")
        except psycopg.OperationalError:
            return False
        return True

    def wait(self, gen: PQGen[Any], *arguments: Any, **options: Any) -> Any:
        self._used_at = time.monotonic()
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, exchange: PQGen[Any]) -> PQGen[Any]:
        """psycopg resumes an exchange ten times a second, even if nothing has arrived."""
        silent_since = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    silent_since = time.monotonic()
                elif time.monotonic() - silent_since > SILENT_SECONDS:
                    self._report_silence()
                    silent_since = time.monotonic()
                wanted = exchange.send(ready)
        except StopIteration as end:
            return end.value

    def _report_silence(self) -> None:
        try:
            if self.on_silence:
                self.on_silence()
        except psycopg.Error:
            self.pgconn.finish()
            raise


def _with_last_reached_first(params: dict[str, Any]) -> dict[str, Any]:
    """Of several hosts, one that has vanished would cost each new connection a whole timeout."""
    listed = [name for name in _ADDRESS if "," in str(params.get(name))]
    servers = list(zip(*(params[name].split(",") for name in listed), strict=True))
    last = tuple(_last_reached.get(name) for name in listed)
    servers.sort(key=lambda server: server != last)
    return params | {name: ",".join(x[n] for x in servers) for n, name in enumerate(listed)}
