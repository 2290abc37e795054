"""A local stand-in for an OpenAI-compatible embeddings service."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32

import numpy as np


class Endpoint(ThreadingHTTPServer):
    """Its models are named as in `a-384`. Each turns a real model's vectors its own way."""

    def __init__(self, real):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.real, self.url = real, f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.failures, self.refused_word = [], [], None
        self.shift = 0
        self.settings = {"AWARENESS_EMBEDDING_URL": self.url, "AWARENESS_EMBEDDING_MODEL": "a-384"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def answer(self, body):
        if self.failures:
            return self.failures.pop(0), {}
        if self.refused_word and self.refused_word in " ".join(body["input"]):
            return 400, {"error": f"Cannot embed {body['input']}"}
        dimensions = int(body["model"].rpartition("-")[2])
        order = np.random.default_rng(crc32(body["model"].encode())).permutation(dimensions)
        # A shift raises every cosine, as some real models do.
        vectors = [
            np.resize(vector, dimensions)[order] + self.shift / dimensions**0.5
            for vector in self.real.embed_passages(body["input"])
        ]
        items = [{"index": n, "embedding": vector.tolist()} for n, vector in enumerate(vectors)]
        return 200, {"data": items[::-1]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**body, "path": self.path, "headers": self.headers})
        status, reply = self.server.answer(body)
        self.send_response(status)
        self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass
