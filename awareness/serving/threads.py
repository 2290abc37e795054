"""Have Django answer on a thread, with one hop there and one back."""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import IO, Any

from a2wsgi.wsgi import build_environ

from awareness.protocol import waiting
from awareness.serving.answers import Answer
from awareness.serving.spool import Spool


class Threads:
    def __init__(self, wsgi: Any, count: int) -> None:
        self._wsgi, self._pool = wsgi, ThreadPoolExecutor(count, "request")

    async def answer(self, scope: Any, body: IO[bytes], spool: Spool) -> Answer | None:
        """There is no answer to return if it is a download, which goes through the spool."""
        run = contextvars.copy_context().run
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._pool, run, self._answer, scope, body, spool)

    def _answer(self, scope: Any, body: Any, spool: Spool) -> Answer | None:
        started: list[Answer] = []

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            started.append(Answer.of(int(status[:3]), headers))

        body.seek(0)
        with closing(self._wsgi(build_environ(scope, body), start_response)) as pieces:
            (answer,) = started
            if scope[waiting.SCOPE_KEY].spool:
                spool.fill(answer.head, pieces)
                return None
            answer.body = b"".join(pieces)
            return answer
