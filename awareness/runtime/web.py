"""One web server process, on the listening socket whose descriptor is its argument."""

import signal
import socket
import sys

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from awareness.core import limits, shutdown


class Protocol(HttpToolsProtocol):
    """A whole prompt can arrive in a URL: httptools takes 60 KB, and h11 does not.

    By itself, it would keep reading a URL or headers of any size.
    """

    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > limits.HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The URL and the headers are too long.")

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        shutdown.begun.set()
        await super().shutdown(sockets)


if __name__ == "__main__":
    # By default a thread that wakes from the database waits 5 ms for a busy one.
    sys.setswitchinterval(0.0003)
    config = uvicorn.Config(
        "awareness.asgi:application",
        http=Protocol,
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
