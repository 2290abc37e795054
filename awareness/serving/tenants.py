"""Guess a request's tenant before it has a thread, from what its credentials were last time.

The guess decides a place in the queue and nothing else. Every request is still authenticated.
"""

import time
from collections import OrderedDict, deque
from hashlib import blake2b
from uuid import UUID

from django.conf import settings
from django.http.cookie import parse_cookie

REMEMBERED = 50_000

# So many unknown credentials that open nothing, in so many seconds, look like a flood.
MISSES, MISS_SECONDS = 50, 10

_workspaces: OrderedDict[bytes, UUID] = OrderedDict()
_misses: deque[float] = deque(maxlen=MISSES)


def fingerprint(path: str, headers: dict[bytes, bytes]) -> bytes:
    if path.startswith("/k/"):
        credential = path.split("/")[2].encode(errors="replace")
    elif not (credential := headers.get(b"authorization", b"")):
        cookies = parse_cookie(headers.get(b"cookie", b"").decode("latin-1"))
        credential = cookies.get(settings.SESSION_COOKIE_NAME, "").encode()
    return blake2b(credential, digest_size=16).digest() if credential else b""


def guess(credential: bytes) -> UUID | bytes:
    """A new credential has a queue of its own. While many are made up, they all share one."""
    if workspace_id := _workspaces.get(credential):
        return workspace_id
    is_wary = len(_misses) == MISSES and time.monotonic() - _misses[0] < MISS_SECONDS
    return b"" if is_wary else credential


def learn(credential: bytes, workspace_id: UUID | None) -> None:
    if credential and workspace_id:
        _workspaces[credential] = workspace_id
        _workspaces.move_to_end(credential)
        if len(_workspaces) > REMEMBERED:
            _workspaces.popitem(last=False)
    elif credential and credential not in _workspaces:
        _misses.append(time.monotonic())
