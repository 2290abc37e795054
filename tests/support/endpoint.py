"""A local stand-in for an OpenAI-compatible embeddings service.

The request and the reply follow OpenAI's API reference. As in llama.cpp's server, one text that is
refused fails its whole request, by default with 500.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zlib import crc32

import numpy as np

# Among `failures`, a request that does not fail.
WORKS = None


class Endpoint(ThreadingHTTPServer):
    """Its models are named as in `a-384`. Each turns a real model's vectors its own way."""

    def __init__(self, real):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.real, self.url = real, f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.failures, self.refused_word = [], [], None
        self.shift, self.most_texts = 0, 2048
        # A status with a body, or None to hang up.
        self.refusal = 500, {"error": {"message": "input is too large to process."}}
        self.settings = {"AWARENESS_EMBEDDING_URL": self.url, "AWARENESS_EMBEDDING_MODEL": "a-384"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def answer(self, body):
        if self.failures:
            status = self.failures.pop(0)
            if status is not WORKS:
                return status, {}
        if len(body["input"]) > self.most_texts:
            return 400, {"error": {"message": "batch size is invalid"}}
        if self.refused_word and self.refused_word in " ".join(body["input"]):
            return self.refusal
        dimensions = body.get("dimensions") or int(body["model"].rpartition("-")[2])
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
        if not (answer := self.server.answer(body)):
            return
        status, reply = answer
        self.send_response(status)
        self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass
