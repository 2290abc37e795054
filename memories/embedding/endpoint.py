"""Embeddings from a service that speaks OpenAI's /embeddings.

A status does not say whose fault a failure is: llama.cpp answers 500 to a long text, and others
answer 400 to everything while they have no model. So after a failure the endpoint is sent one plain
word. If it cannot embed that either, it is down. If it can, it has refused the texts.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

import httpx
import numpy as np
from django.conf import settings

from memories.embedding.base import Embedder, EmbedderDown, Floats, Refused, prefix

QUERY_CHARS = 1000
# Somebody waits for a query, and keywords can answer without it.
QUERY_SECONDS = 3
PASSAGE_SECONDS = 60
RETRY_WAITS = (0.5, 1, 2)
LONGEST_WAIT = 10
# After an outage, calls fail at once for this long instead of each timing out.
PAUSE_SECONDS = 5
PLAIN_WORD = "hello"
# More than one, since a balancer may send every second request to a server that is broken.
_RETRIES_OF_A_PASSAGE = 2


class _Failure(Exception):
    """Of one request. A reply's body may quote the text, so the message never quotes the body."""

    def __init__(self, problem: str, response: httpx.Response | None = None) -> None:
        super().__init__(problem)
        self.status = response.status_code if response else None
        header = response.headers.get("Retry-After", "") if response else ""
        self._asked_to_wait = int(header) if header.isdecimal() else 0

    def wait(self, seconds: float) -> None:
        time.sleep(min(max(seconds, self._asked_to_wait), LONGEST_WAIT))


class _Timeout(_Failure):
    pass


class EndpointEmbedder(Embedder):
    def __init__(self) -> None:
        self.batch = settings.EMBEDDING_BATCH_SIZE
        key = settings.EMBEDDING_API_KEY
        self._http = httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {})
        url = httpx.URL(settings.EMBEDDING_URL)
        path = url.path.rstrip("/").removesuffix("/embeddings")
        self._url = url.copy_with(path=f"{path}/embeddings")
        self._paused_until = 0.0
        self._dimensions: int | None = None
        # Not the address: a model that moves to another host gives the same vectors. And no empty
        # extra body, which would change the label of the vectors that 0.1.0 stored.
        extra = [settings.EMBEDDING_EXTRA_BODY] if settings.EMBEDDING_EXTRA_BODY else []
        super().__init__(settings.EMBEDDING_PASSAGE_TYPE, *extra)

    def _run(self, texts: Sequence[str], *, query: bool) -> list[Floats]:
        if time.monotonic() < self._paused_until:
            raise EmbedderDown("The endpoint failed a moment ago.")
        try:
            if query and len(texts) == 1:
                return self._ask_in_a_hurry(texts)
            return self._ask_patiently(texts, query=query)
        except _Failure as failure:
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            raise EmbedderDown(str(failure)) from None

    def _ask_in_a_hurry(self, texts: Sequence[str]) -> list[Floats]:
        try:
            return self._post(texts, QUERY_SECONDS, query=True)
        except _Timeout:
            # The caller has waited long enough, so the plain word is not tried.
            raise
        except _Failure as failure:
            self._post([PLAIN_WORD], QUERY_SECONDS, query=True)
            raise Refused(str(failure)) from None

    def _ask_patiently(self, texts: Sequence[str], *, query: bool) -> list[Floats]:
        try:
            return self._post(texts, PASSAGE_SECONDS, query=query)
        except _Failure as failure:
            problem = str(failure)
            # Under a limit on tokens, one word can get through while a passage cannot.
            if failure.status == HTTPStatus.TOO_MANY_REQUESTS and len(texts) == 1:
                failure.wait(RETRY_WAITS[0])
        self._wait_until_up(query=query)
        # Several texts are tried again in halves, by the caller.
        if len(texts) == 1:
            for _ in range(_RETRIES_OF_A_PASSAGE):
                with suppress(_Failure):
                    return self._post(texts, PASSAGE_SECONDS, query=query)
            self._post([PLAIN_WORD], PASSAGE_SECONDS, query=query)
        raise Refused(problem)

    def _wait_until_up(self, *, query: bool) -> None:
        for seconds in RETRY_WAITS:
            try:
                self._post([PLAIN_WORD], LONGEST_WAIT, query=query)
                return
            except _Failure as failure:
                failure.wait(seconds)
        self._post([PLAIN_WORD], LONGEST_WAIT, query=query)

    def _post(self, texts: Sequence[str], seconds: float, *, query: bool) -> list[Floats]:
        inputs = [prefix(query=query) + (text[:QUERY_CHARS] if query else text) for text in texts]
        body = settings.EMBEDDING_EXTRA_BODY | {"model": settings.EMBEDDING_MODEL, "input": inputs}
        if kind := settings.EMBEDDING_QUERY_TYPE if query else settings.EMBEDDING_PASSAGE_TYPE:
            body["input_type"] = kind
        try:
            response = self._http.post(self._url, json=body, timeout=seconds)
        except httpx.HTTPError as error:
            failure = _Timeout if isinstance(error, httpx.TimeoutException) else _Failure
            raise failure(f"The endpoint gave no answer ({type(error).__name__}).") from None
        if not response.is_success:
            raise _Failure(f"The endpoint answered {response.status_code}.", response)
        return self._vectors(response, len(texts))

    def _vectors(self, response: httpx.Response, count: int) -> list[Floats]:
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], dtype=np.float32)
            rows, dimensions = vectors.shape
        except (ValueError, KeyError, TypeError, AttributeError):
            raise _Failure("The endpoint's reply is not a list of embeddings.", response) from None
        if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise _Failure("The endpoint gave a vector with no direction.", response)
        self._dimensions = self._dimensions or dimensions
        if (rows, dimensions) != (count, self._dimensions):
            raise _Failure(
                f"The endpoint gave {rows} vectors of {dimensions} numbers, "
                f"not {count} of {self._dimensions}. If its model changed, restart this server.",
                response,
            )
        return list(vectors)
