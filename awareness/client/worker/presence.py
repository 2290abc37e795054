"""Let the board know that this worker is alive."""

import contextlib
import socket
import threading
from collections.abc import Iterator
from uuid import uuid4

from awareness.client.connections import Connection, Refused
from awareness.client.worker.options import Options
from awareness.runtime.errors import CommandError

BEAT_SECONDS = 10


@contextlib.contextmanager
def announced(server: Connection, options: Options, agent: str) -> Iterator[None]:
    path, gone = f"{server.memory_path}/workers/{uuid4()}", threading.Event()
    about = {
        "roles": options.roles,
        "acts_as": options.role,
        "agent": agent,
        "machine": socket.gethostname(),
        "merges": options.merge,
        "only_from": options.only_from,
    }

    def beat() -> None:
        while not gone.wait(BEAT_SECONDS):
            with contextlib.suppress(CommandError):
                server.call("PUT", path, about, seconds=BEAT_SECONDS)

    try:
        server.call("PUT", path, about)
    except Refused as refusal:
        if refusal.status == 404:
            raise CommandError(f"{server.origin} is older than this command. Upgrade it.") from None
        raise
    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        gone.set()
        with contextlib.suppress(CommandError):
            server.call("DELETE", path, seconds=2)
