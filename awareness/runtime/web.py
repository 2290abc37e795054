"""One web server process, on the listening socket whose descriptor is its argument."""

import signal
import socket
import sys

import uvicorn

from awareness.core import shutdown


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        shutdown.begun.set()
        await super().shutdown(sockets)


if __name__ == "__main__":
    # By default a thread that wakes from the database waits 5 ms for a busy one.
    sys.setswitchinterval(0.0003)
    config = uvicorn.Config(
        "awareness.asgi:application",
        # A whole prompt can arrive in a URL: httptools takes 60 KB, and h11 does not.
        http="httptools",
        ws="none",
        lifespan="off",
        # URLs hold tokens and queries.
        access_log=False,
        log_config=None,
        server_header=False,
        # AWARENESS_TRUSTED_PROXIES decides whose forwarding headers count.
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
    )
    # uvicorn raises the signal again once it has stopped, which would read as a failure.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    Server(config).run(sockets=[socket.socket(fileno=int(sys.argv[1]))])
