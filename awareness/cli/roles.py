"""`awareness web`, `worker` and `beat`: one process each, for something else to keep running."""

import os
from typing import NoReturn

from awareness.cli.database import close_database, set_up_django
from awareness.cli.schema import require_current
from awareness.runtime import environment, listening, service
from awareness.runtime.errors import CommandError

# Every process must agree on these, so none is made up for one of them.
_NEEDED = ("DATABASE_URL", "REDIS_URL", "SECRET_KEY", "PUBLIC_URL")


def run_web(host: str, port: int) -> NoReturn:
    _check_deployment()
    listener = listening.listen(host, port)
    listener.set_inheritable(True)
    service.become(service.web_command(listener))


def run_worker() -> NoReturn:
    _check_deployment()
    service.become(service.WORKER_COMMAND)


def run_beat() -> NoReturn:
    _check_deployment()
    service.become(service.BEAT_COMMAND)


def _check_deployment() -> None:
    if missing := [f"AWARENESS_{name}" for name in _NEEDED if not environment.text(name)]:
        raise CommandError(
            f"Set {', '.join(missing)}, the same for every process. "
            "For a server that needs no settings, run `awareness up`."
        )
    # A stray variable must not open the server to keyless callers.
    os.environ["AWARENESS_LOCAL_PROJECT"] = ""
    set_up_django()
    require_current()
    close_database()
