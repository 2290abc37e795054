"""How a view has its client kept waiting. `awareness/serving/live.py` does the waiting.

The view answers at once, and leaves word of what to wait for. The server then asks it again, so
access is checked each time. Under a server that ignores the word, the first answer is sent.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.http import HttpRequest, HttpResponse

from squads.board.watching import Watch

SCOPE_KEY = "awareness.hold"


@dataclass
class Hold:
    # Set by the server: what the view waited for when it was last asked, and whether the
    # client has left since.
    repeated: Watch | None = None
    is_abandoned: Callable[[], bool] = lambda: False
    # Set by the view. With no seconds, the answer is the next part of a stream.
    watch: Watch | None = None
    seconds: int = 0
    # The answer is a download, for which the view must not wait.
    spool: bool = False
    # What to take back if the client turns out to have left, and so never learns of it.
    undo: list[Callable[[], None]] = field(default_factory=list)


def hold_of(request: HttpRequest) -> Hold:
    return request.META.get("asgi.scope", {}).get(SCOPE_KEY) or Hold()


def stream_position(request: HttpRequest) -> str:
    if repeated := hold_of(request).repeated:
        return str(repeated.after)
    # A browser can set the header only by reconnecting.
    given = request.headers.get("Last-Event-ID") or request.GET.get("last_event_id", "")
    return given.strip()


def stream_part(request: HttpRequest, text: str, watch: Watch) -> HttpResponse:
    hold_of(request).watch = watch
    unbuffered = {"Cache-Control": "no-cache, no-transform", "X-Accel-Buffering": "no"}
    return HttpResponse(text, content_type="text/event-stream", headers=unbuffered)
