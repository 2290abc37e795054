"""The one request that a hook makes on its host's clock."""

import json
import socket
from typing import Any

from awareness.client.addresses import Address
from awareness.runtime.errors import CommandError

_THIS_MACHINE = ("http://127.0.0.1:", "http://localhost:")


def post(address: Address, path: str, body: dict[str, Any], seconds: float) -> Any:
    if not address.origin.startswith(_THIS_MACHINE):
        from awareness.client.connections import Connection

        return Connection(*address).call("POST", path, body, seconds=seconds)
    # Any HTTP library takes longer to load than all the rest of a hook. Here there is no TLS and
    # no proxy, and an HTTP/1.0 reply is simply all that comes before the end.
    place, _, prefix = address.origin.removeprefix("http://").partition("/")
    data = json.dumps(body).encode()
    head = (
        f"POST {f'/{prefix}'.rstrip('/')}{path} HTTP/1.0\r\nHost: {place}\r\n"
        f"Authorization: Bearer {address.api_key}\r\nContent-Length: {len(data)}\r\n\r\n"
    )
    try:
        with socket.socket() as connection:
            connection.settimeout(seconds)
            connection.connect((b"127.0.0.1", int(place.partition(":")[2])))
            connection.sendall(head.encode() + data)
            status, _, reply = connection.makefile("rb").read().partition(b"\r\n\r\n")
        answer = json.loads(reply)
    except TimeoutError:
        raise CommandError(f"{address.origin} did not answer in time.") from None
    except (OSError, ValueError) as error:
        raise CommandError(f"Cannot reach {address.origin} ({type(error).__name__}).") from None
    if status.split()[1] != b"200":
        raise CommandError(answer.get("detail") or f"The server said {status.split()[1].decode()}.")
    return answer
