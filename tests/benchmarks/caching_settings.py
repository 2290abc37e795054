"""The real settings, with passages' vectors kept by their text. Queries are never cached."""

import os
import sqlite3
from contextlib import closing
from hashlib import blake2b, sha256
from pathlib import Path

import numpy as np

from awareness.settings import *  # noqa: F403
from memories.embedding.onnx import OnnxEmbedder

if os.environ["BENCH_BUILD_INDEXES"] == "0":
    # Building an HNSW index once is far quicker than growing it while a corpus loads.
    del CELERY_BEAT_SCHEDULE["memories.tasks.tend_vector_indexes"]  # noqa: F405

_compute = OnnxEmbedder.embed_passages


def _through_cache(embedder, texts):
    if not hasattr(embedder, "label"):  # It is still gauging itself.
        return _compute(embedder, texts)
    name = f"vectors-{sha256(embedder.label.encode()).hexdigest()[:8]}.sqlite"
    file = Path(os.environ["BENCH_FOLDER"], name)
    vectors = []
    with closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as cache:
        cache.execute("PRAGMA synchronous = off")
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB)")
        for text in texts:
            digest = blake2b(text.encode(), digest_size=16).digest()
            row = cache.execute("SELECT vector FROM vectors WHERE digest = ?", [digest]).fetchone()
            if row is None:
                row = [_compute(embedder, [text])[0].astype(np.float16).tobytes()]
                cache.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", [digest, *row])
            vectors.append(np.frombuffer(row[0], np.float16))
    return vectors


OnnxEmbedder.embed_passages = _through_cache
