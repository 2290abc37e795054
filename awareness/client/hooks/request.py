"""The one request that a hook makes on its host's clock. The hook's own deadline ends it.

httpx takes eight times as long to load as all the rest of a hook, so it is not used here.
"""

import json
import os
import socket
from typing import Any

from awareness.client.addresses import Address
from awareness.runtime.errors import CommandError

_THIS_MACHINE = ("http://127.0.0.1:", "http://localhost:")


def post(address: Address, path: str, body: dict[str, Any]) -> Any:
    send = _on_loopback if address.origin.startswith(_THIS_MACHINE) else _anywhere
    try:
        status, reply = send(address.origin + path, address.api_key, json.dumps(body).encode())
        answer = json.loads(reply)
    except (OSError, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise CommandError(f"Cannot reach {address.origin} ({type(cause).__name__}).") from None
    if status != 200:
        raise CommandError(answer.get("detail") or f"The server said {status}.")
    return answer


def _on_loopback(url: str, key: str, data: bytes) -> tuple[int, bytes]:
    """Here there is no TLS and no proxy, and an HTTP/1.0 reply is all that comes before the end."""
    place, _, path = url.removeprefix("http://").partition("/")
    head = (
        f"POST /{path} HTTP/1.0\r\nHost: {place}\r\n"
        f"Authorization: Bearer {key}\r\nContent-Length: {len(data)}\r\n\r\n"
    )
    with socket.socket() as connection:
        connection.connect((b"127.0.0.1", int(place.partition(":")[2])))
        connection.sendall(head.encode() + data)
        status, _, reply = connection.makefile("rb").read().partition(b"\r\n\r\n")
    return int(status[len("HTTP/1.0 ") :][:3]), reply


def _anywhere(url: str, key: str, data: bytes) -> tuple[int, bytes]:
    import ssl
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    import certifi

    # The roots that httpx trusts, since the sender reaches the same server with it.
    folder = os.environ.get("SSL_CERT_DIR")
    file = os.environ.get("SSL_CERT_FILE") or (None if folder else certifi.where())
    context = ssl.create_default_context(cafile=file, capath=folder)
    request = Request(url, data, {"Content-Type": "application/json", "User-Agent": "awareness"})
    request.add_unredirected_header("Authorization", f"Bearer {key}")
    try:
        with urlopen(request, context=context) as response:
            return response.status, response.read()
    except HTTPError as refusal:
        return refusal.code, refusal.read()
