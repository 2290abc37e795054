"""The process that a hook leaves behind, with the data folder and a project's root as arguments.

One runs for each project at a time. A second one ends at once, before it has imported much.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from awareness.client import addresses
from awareness.client.hooks.spool import Spool
from awareness.client.hosts import WITH_HOOKS
from awareness.runtime.errors import CommandError
from awareness.runtime.locks import try_lock
from awareness.runtime.private_files import read_object

# How long a server that is starting is waited for.
_PATIENCE_SECONDS = 120


def main(data: Path, root: Path) -> None:
    # The host's folder may be on a disk that its user wants to eject.
    os.chdir("/")
    # And a host may wait for any pipe that it left open to the hook.
    os.closerange(3, 1024)
    if _empty(Spool(data, root)):
        # After an outage, a project that has had no hook since would otherwise go on waiting.
        for other in read_object(data / addresses.PROJECTS_FILE):
            if other != str(root) and (spool := Spool(data, Path(other))).is_behind():
                _empty(spool)


def _empty(spool: Spool) -> bool:
    """Returns whether the server took what there was."""
    spool.make_folder(spool.path)
    while True:
        with os.fdopen(os.open(spool.path / "lock", os.O_WRONLY | os.O_CREAT, 0o600), "w") as lock:
            if not try_lock(lock):
                return False
            delivered = _deliver(spool)
        # A hook that came meanwhile found the lock taken, and counts on this process.
        if not spool.waiting("notes"):
            return delivered


def _deliver(spool: Spool) -> bool:
    from awareness.client import connections
    from awareness.client.hooks import delivery
    from awareness.runtime.detached import revive
    from awareness.runtime.folders import DataFolder

    data, deadline = DataFolder(spool.data), time.monotonic() + _PATIENCE_SECONDS
    while True:
        delivery.read_notes(spool)
        # Each time, since a server that starts again may have another port.
        if not (server := connections.connected(data, spool.root)):
            return False
        is_own = bool(connections.local_server(data, server.origin))
        is_coming = is_own and revive(data)
        try:
            delivery.send_outbox(spool, server)
        except (connections.Refused, connections.Unreachable) as error:
            for host in WITH_HOOKS:
                if spool.waiting("outbox", host):
                    spool.mark(host, "error", message=str(error))
            passing = isinstance(error, connections.Unreachable) or error.status == 503
            if not (is_coming and passing and time.monotonic() < deadline):
                return False
            time.sleep(0.5)
        else:
            return True


if __name__ == "__main__":
    with suppress(OSError, CommandError):
        main(*map(Path, sys.argv[1:]))
