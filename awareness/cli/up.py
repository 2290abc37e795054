"""`awareness up`: start everything, greet, and keep it running."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import httpx
from django.conf import settings

from awareness.cli.database import close_database, migrate, set_up_django
from awareness.runtime import detached, server_lock, service
from awareness.runtime.embedded import start_embedded
from awareness.runtime.folders import DataFolder
from awareness.runtime.server_lock import ServerLock
from awareness.runtime.supervisor import FolderInUse, Supervisor

Audience = Callable[[], contextlib.AbstractContextManager[None]]

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve(host: str, port: int, *, local: bool) -> None:
    service.check_host(host, local=local)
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
    for number in _STOP_SIGNALS:
        # Under nohup, a hang-up is ignored on purpose.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    data = lock.data
    with Supervisor(data) as supervisor, service.listen(host, port) as listener:
        if not background:
            detached.save_plan(data, None)
        url = service.own_url(listener)
        if project or not os.environ.get("AWARENESS_PUBLIC_URL"):
            os.environ["AWARENESS_PUBLIC_URL"] = url
        # Always set, so that a stray variable cannot open a public server to keyless callers.
        os.environ["AWARENESS_LOCAL_PROJECT"] = str(project or "")
        os.environ["AWARENESS_DATA_DIR"] = str(data.path)

        start_embedded(supervisor)
        set_up_django()
        migrate()
        from awareness.cli import greeting

        welcome = greeting.prepare(url, on_loopback=service.is_loopback(host))

        for child in service.children(listener, settings.WEB_PROCESSES, data):
            supervisor.start(child)
        health: dict[str, Any] = {}
        with httpx.Client(base_url=url, timeout=1, trust_env=False) as web:
            supervisor.wait_until(lambda: _is_ready(web, health), "The service")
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


def _is_ready(web: httpx.Client, health: dict[str, Any]) -> bool:
    try:
        health.update(web.get("/readyz", headers={"Host": "localhost"}).json())
    except (httpx.HTTPError, ValueError):
        return False
    # Workers cannot report without Redis, and the service can do without both.
    return bool(health.get("database") and (health["workers"] or not health["redis"]))


def _stop(number: int, frame: FrameType | None) -> None:
    # A second Ctrl-C must not abandon the children half-way through stopping them.
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    with contextlib.suppress(OSError):
        os.write(2, b"Stopping...\n")
    sys.exit(0)
