"""A small HTTP server on loopback, in the place of somebody else's service."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class OnLoopback(ThreadingHTTPServer):
    """It serves on a free port, for as long as it is entered."""

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class StandIn(OnLoopback):
    """`answer(method, path, fields)` gives JSON, a status with JSON, or a URL to go to."""

    def __init__(self):
        super().__init__(_Handler)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        is_json = body.startswith(b"{")
        fields = json.loads(body) if is_json else dict(parse_qsl(url.query or body.decode()))
        reply = self.server.answer(self.command, url.path, fields)
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        self.send_response(302 if isinstance(reply, str) else status)
        self.send_header(*(("Location", reply) if isinstance(reply, str) else _JSON))
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_DELETE = do_GET

    def log_message(self, *arguments):
        pass


_JSON = ("Content-Type", "application/json")
