"""A stand-in for the Hugging Face hub, with one model.

It follows what `huggingface_hub.file_download` reads: the commit, the digest and the size in
headers, and `X-Error-Code` for a file that is not there.
"""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL, COMMIT = "made-up/tiny", "c0" * 20


class Hub(ThreadingHTTPServer):
    """It serves the files in a folder."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        # The files that it fails to serve, and those that it has sent.
        self.failing, self.sent = set(), []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.partition(f"/{MODEL}/resolve/")[2].partition("/")[2]
        file, content = self.server.folder / name, b""
        if name in self.server.failing:
            self.send_response(403)
        elif file.is_file():
            content = file.read_bytes()
            self.send_response(200)
            self.send_header("ETag", f'"{_digest(name, content)}"')
        else:
            self.send_response(404)
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET" and content:
            self.server.sent.append(name)
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def _digest(name, content):
    """Small files are in git itself, and weights in its large-file storage."""
    if name.endswith(".json"):
        return hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()
    return hashlib.sha256(content).hexdigest()
