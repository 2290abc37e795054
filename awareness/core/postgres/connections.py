"""psycopg's connection, made to notice that its server has gone, or has stopped answering."""

import select
import time
from collections.abc import Callable
from typing import Any

import psycopg
from psycopg.abc import PQGen

# A connection that was in use this lately is trusted, unless its server has hung up.
TRUSTED_SECONDS = 1
SILENT_SECONDS = 1


class Connection(psycopg.Connection[Any]):
    # Called whenever the server has been silent for a while. It ends the wait by raising.
    on_silence: Callable[[], None] | None = None
    _used_at = 0.0

    def is_alive(self) -> bool:
        """For an idle connection. In a busy process this costs no round trip."""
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
