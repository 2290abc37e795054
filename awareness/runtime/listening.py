"""The address and the socket on which the server listens."""

import errno
import ipaddress
import socket

from awareness.runtime.errors import CommandError

_OWN_ADDRESSES = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_host(host: str, *, local: bool) -> None:
    if local and not is_loopback(host):
        raise CommandError("--local answers without a key, so it listens on loopback only.")


def listen(host: str, port: int) -> socket.socket:
    """The supervisor holds the socket, so requests wait for a restarting web server."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        if port and _answers(host, port):
            raise OSError(errno.EADDRINUSE, "")
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(
                f"Port {port} is in use. Stop what is using it, or choose another with --port."
            ) from None
        raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


def _answers(host: str, port: int) -> bool:
    """macOS lets 127.0.0.1 be bound while another program has the port on 0.0.0.0, and back."""
    host = _OWN_ADDRESSES.get(host, host)
    if not is_loopback(host):
        return False
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True


def own_url(listener: socket.socket) -> str:
    """An address at which this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = _OWN_ADDRESSES.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
