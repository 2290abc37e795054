"""A whole answer to a request, and ASGI's names for how it travels."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from awareness.core.cleaning import dump_json
from awareness.core.errors import Refusal

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


@dataclass
class Answer:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes = b""

    @classmethod
    def of(cls, status: int, headers: Iterable[tuple[str, str]], body: bytes = b"") -> Self:
        encoded = [(x.lower().encode(), y.strip().encode("latin-1")) for x, y in headers]
        return cls(status, encoded, body)

    @classmethod
    def refusing(cls, refusal: Refusal, trace_id: str) -> Self:
        body = dump_json(refusal.body()).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        headers |= {"X-Trace-Id": trace_id, **refusal.headers()}
        return cls.of(refusal.status, headers.items(), body)

    @property
    def head(self) -> Message:
        return {"type": "http.response.start", "status": self.status, "headers": self.headers}

    async def send_to(self, send: Send) -> None:
        await send(self.head)
        await send({"type": "http.response.body", "body": self.body})
