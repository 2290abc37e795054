"""Know a request's workspace before it has a thread, from what its credential opened last time.

This decides a place in the queue and nothing else. Every request is still authenticated.
"""

from collections import OrderedDict
from hashlib import blake2b
from uuid import UUID

from django.conf import settings
from django.http.cookie import parse_cookie

REMEMBERED = 50_000

_workspaces: OrderedDict[bytes, UUID] = OrderedDict()


def fingerprint(path: str, headers: dict[bytes, bytes]) -> bytes:
    if path.startswith("/k/"):
        credential = path.split("/")[2].encode(errors="replace")
    elif not (credential := headers.get(b"authorization", b"")):
        cookies = parse_cookie(headers.get(b"cookie", b"").decode("latin-1"))
        credential = cookies.get(settings.SESSION_COOKIE_NAME, "").encode()
    return blake2b(credential, digest_size=16).digest() if credential else b""


def workspace_of(credential: bytes) -> UUID | None:
    return _workspaces.get(credential)


def learn(credential: bytes, workspace_id: UUID | None) -> None:
    if credential and workspace_id:
        _workspaces[credential] = workspace_id
        _workspaces.move_to_end(credential)
        if len(_workspaces) > REMEMBERED:
            _workspaces.popitem(last=False)
