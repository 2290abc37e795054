"""The processes that run this project's own code: web servers, a Celery worker and beat."""

import errno
import ipaddress
import os
import socket
import sys

from awareness.runtime.errors import CommandError
from awareness.runtime.supervisor import Child

# -P keeps the user's project, where the command is often run, off the import path.
_PYTHON = [sys.executable, "-P"]
# Celery warns of root because of pickle, and these workers accept only JSON.
_NO_ROOT_WARNING = "-Wignore:You're running the worker with superuser privileges"
_CELERY = [*_PYTHON, _NO_ROOT_WARNING, "-m", "celery", "--app=awareness.celery", "--quiet"]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen(host: str, port: int) -> socket.socket:
    """The supervisor holds the socket, so requests wait for a restarting web server."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(
                f"Port {port} is in use. Stop what is using it, or choose another with --port."
            ) from None
        raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


def own_url(listener: socket.socket) -> str:
    """An address at which this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def children(listener: socket.socket, web_processes: int) -> list[Child]:
    # Each process does its arithmetic on one core; idle BLAS threads would only spin.
    env = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    web = [*_PYTHON, "-m", "awareness.runtime.web", str(listener.fileno())]
    # Threads share one copy of the model, and `nice` lets requests go before indexing.
    worker = ["nice", *_CELERY, "worker", "--pool=threads", "--concurrency=4"]
    return [
        *(
            Child(f"Web server {number}", web, {"env": env, "pass_fds": [listener.fileno()]})
            for number in range(1, web_processes + 1)
        ),
        Child("Worker", worker, {"env": env}),
        Child("Beat", [*_CELERY, "beat"], {"env": env}),
    ]
