"""Somebody's HTTP endpoint on loopback. It keeps what it is sent, and can be slow or broken."""

import contextlib
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from tests.support.stand_in import OnLoopback


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict
    body: bytes


class Receiver(OnLoopback):
    """`manner` is "prompt", "silent" (until `release`), "dripping" or "garbled"."""

    request_queue_size = 128

    def __init__(self, status=200, *, headers=None, body=b"", manner="prompt", tls=None):
        super().__init__(_Handler)
        self.status, self.headers, self.body, self.manner = status, headers or {}, body, manner
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.url += "/hook"
        self.received, self.connections = [], 0
        self.released = threading.Event()

    def __exit__(self, *exception):
        self.release()
        super().__exit__()

    def release(self):
        self.released.set()

    def verify_request(self, *arguments):
        self.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.received.append(Received(self.path, headers, body))
        with contextlib.suppress(OSError):
            getattr(self, self.server.manner)()

    do_GET = do_POST

    def prompt(self):
        self.send_response(self.server.status)
        for header in self.server.headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(self.server.body)

    def silent(self):
        self.server.released.wait()
        self.prompt()

    def dripping(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Drip: ")
        while not self.server.released.wait(0.02):
            self.wfile.write(b".")

    def garbled(self):
        self.wfile.write(b"SSH-2.0-OpenSSH_9.2\r\n\r\n")

    def log_message(self, *arguments):
        pass
