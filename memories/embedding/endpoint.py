"""Embeddings from a service that speaks OpenAI's /embeddings."""

import time
from collections.abc import Sequence
from typing import Any

import httpx
import numpy as np
from django.conf import settings

from memories.embedding.base import Embedder, EmbedderDown, Floats, prefix

QUERY_CHARS = 1000
# Somebody waits for a query, and keywords can answer without it.
QUERY_SECONDS = 3
PASSAGE_SECONDS = 60
RETRY_WAITS = (0.5, 1, 2)
LONGEST_WAIT = 10
# After a failure, calls fail at once for this long instead of each timing out.
PAUSE_SECONDS = 5

_BAD_INPUT = (400, 413, 422)
_PASSING = (408, 409, 429, 500, 502, 503, 504)


class EndpointEmbedder(Embedder):
    batch = 32

    def __init__(self) -> None:
        key = settings.EMBEDDING_API_KEY
        self._http = httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {})
        url = httpx.URL(settings.EMBEDDING_URL)
        path = url.path.rstrip("/").removesuffix("/embeddings")
        self._url = url.copy_with(path=f"{path}/embeddings")
        self._paused_until = 0.0
        self._dimensions: int | None = None
        # Not the address: a model that moves to another host gives the same vectors.
        super().__init__(settings.EMBEDDING_PASSAGE_TYPE)

    def _run(self, texts: Sequence[str], *, query: bool) -> list[Floats]:
        if time.monotonic() < self._paused_until:
            raise EmbedderDown("The endpoint failed a moment ago.")
        inputs = [prefix(query=query) + (text[:QUERY_CHARS] if query else text) for text in texts]
        body = {"model": settings.EMBEDDING_MODEL, "input": inputs}
        if (
            input_type := settings.EMBEDDING_QUERY_TYPE
            if query
            else settings.EMBEDDING_PASSAGE_TYPE
        ):
            body["input_type"] = input_type
        try:
            return self._vectors(self._post(body, hurried=query and len(texts) == 1), len(texts))
        except EmbedderDown:
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            raise

    def _post(self, body: dict[str, Any], *, hurried: bool) -> httpx.Response:
        waits = list(() if hurried else RETRY_WAITS)
        while True:
            asked_to_wait = 0
            try:
                seconds = QUERY_SECONDS if hurried else PASSAGE_SECONDS
                response = self._http.post(self._url, json=body, timeout=seconds)
            except httpx.HTTPError as error:
                problem = f"The endpoint was not reached ({type(error).__name__})."
            else:
                if response.is_success:
                    return response
                # Its body may quote the text, so only the status is told.
                problem = f"The endpoint answered {response.status_code}."
                if response.status_code in _BAD_INPUT:
                    raise ValueError(problem)
                if response.status_code not in _PASSING:
                    raise EmbedderDown(problem)
                if (header := response.headers.get("Retry-After", "")).isdecimal():
                    asked_to_wait = int(header)
            if not waits:
                raise EmbedderDown(problem)
            time.sleep(min(max(waits.pop(0), asked_to_wait), LONGEST_WAIT))

    def _vectors(self, response: httpx.Response, count: int) -> list[Floats]:
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], dtype=np.float32)
            rows, dimensions = vectors.shape
        except (ValueError, KeyError, TypeError, AttributeError):
            raise EmbedderDown("The endpoint's reply is not a list of embeddings.") from None
        self._dimensions = self._dimensions or dimensions
        if (rows, dimensions) != (count, self._dimensions):
            raise EmbedderDown(
                f"The endpoint gave {rows} vectors of {dimensions} numbers, "
                f"not {count} of {self._dimensions}. If its model changed, restart this server."
            )
        return list(vectors)
