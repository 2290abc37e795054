"""A stand-in for the Hugging Face hub, with one model.

It follows what `huggingface_hub.file_download` reads: the commit, the digest and the size in
headers, and `X-Error-Code` for a file that is not there.
"""

import hashlib
from http.server import BaseHTTPRequestHandler

from tests.support.stand_in import OnLoopback

MODEL, COMMIT = "made-up/tiny", "c0" * 20


class Hub(OnLoopback):
    """It serves the files in a folder."""

    def __init__(self, folder):
        super().__init__(_Handler)
        self.folder = folder
        # The files that it fails to serve, and those that it has sent.
        self.failing, self.sent = set(), []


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
