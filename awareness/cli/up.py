"""`awareness up`: start everything, greet, and keep it running."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import httpx
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import Error as DatabaseError

from awareness.cli.database import close_database, migrate, set_up_django
from awareness.core.text import one_line
from awareness.runtime import detached, environment, listening, server_lock, service
from awareness.runtime.embedded import start_embedded
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.server_lock import ServerLock
from awareness.runtime.supervisor import FolderInUse, Supervisor

Audience = Callable[[], contextlib.AbstractContextManager[None]]

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve(host: str, port: int, *, local: bool) -> None:
    listening.check_host(host, local=local)
    data = DataFolder.from_environment()
    with server_lock.turn(data):
        if not isinstance(lock := server_lock.take(data), ServerLock):
            raise FolderInUse(data, str(lock.pid))
        try:
            lock.announce(os.getpid())
        except OSError as error:
            raise data.unusable(error) from None
    project = Path.cwd() if local else None
    run(lock, host, port, project, audience=contextlib.nullcontext, background=False)


def run(
    lock: ServerLock,
    host: str,
    port: int,
    project: Path | None,
    *,
    audience: Audience | None,
    background: bool,
) -> None:
    """The greeting is printed within `audience`. A server that a hook started has none."""
    service.handle_signals(_STOP_SIGNALS, _stop)
    service.allow_more_open_files()
    data = lock.data
    with _explained(), Supervisor(data) as supervisor, listening.listen(host, port) as listener:
        if not background:
            detached.save_plan(data, None)
        url = listening.own_url(listener)
        if project or not os.environ.get("AWARENESS_PUBLIC_URL"):
            os.environ["AWARENESS_PUBLIC_URL"] = url
        # Always set, so that a stray variable cannot open a public server to keyless callers.
        os.environ["AWARENESS_LOCAL_PROJECT"] = str(project or "")
        os.environ["AWARENESS_DATA_DIR"] = str(data.path)

        seconds = environment.number("START_SECONDS", 120, least=1)
        start_embedded(supervisor)
        set_up_django()
        migrate()
        from awareness.cli import greeting

        welcome = greeting.prepare(url, on_loopback=listening.is_loopback(host))

        for child in service.children(listener, settings.WEB_PROCESSES, data):
            supervisor.start(child)
        health = _wait_for_service(supervisor, url, seconds)
        detached.note_ready(data)
        lock.announce(os.getpid(), settings.PUBLIC_URL)
        try:
            if audience:
                # Whoever waited for the greeting may have gone. Its keys are then still owed.
                with contextlib.suppress(BrokenPipeError):
                    with audience():
                        greeting.greet(welcome, health, background=background)
                    greeting.note_delivered()
            close_database()
            supervisor.keep_running()
        finally:
            with contextlib.suppress(OSError):
                lock.announce(os.getpid())


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """One line, since any step of a start can meet a full disk."""
    try:
        yield
    except (OSError, DatabaseError, ImproperlyConfigured) as error:
        raise CommandError(f"Could not start: {one_line(error)}") from None


def _wait_for_service(supervisor: Supervisor, url: str, seconds: int) -> dict[str, Any]:
    """Returns its health."""
    health: dict[str, Any] = {}

    def is_ready() -> bool:
        with contextlib.suppress(httpx.HTTPError, ValueError):
            health.update(web.get("/readyz", headers={"Host": "localhost"}).json())
        return not _missing_part(health)

    def cause() -> str:
        logs = [str(child.log) for child in supervisor.children if child.log]
        return (
            f"{_missing_part(health)} On a busy machine, set AWARENESS_START_SECONDS higher. "
            f"See {' and '.join(['the lines above', *logs])}"
        )

    with httpx.Client(base_url=url, timeout=min(10, seconds), trust_env=False) as web:
        supervisor.wait_until(is_ready, "The service", seconds=seconds, cause=cause)
    return health


def _missing_part(health: dict[str, Any]) -> str:
    if not health:
        return "The web server did not answer."
    if not health.get("database"):
        return "The web server could not reach Postgres."
    # Workers cannot report without Redis, and the service can do without both.
    return "The worker did not report." if health["redis"] and not health["workers"] else ""


def _stop(number: int, frame: FrameType | None) -> None:
    # A second Ctrl-C must not abandon the children half-way through stopping them.
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    with contextlib.suppress(OSError):
        os.write(2, b"Stopping...\n")
    sys.exit(0)
