"""Which server, key and memory the client commands use, and how they call it."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from awareness.client import addresses
from awareness.client.addresses import Address
from awareness.core import personal_keys
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.listening import is_loopback
from awareness.runtime.projects import Project


class Unreachable(CommandError):
    def __init__(self, message: str, *, unsent: bool = False) -> None:
        super().__init__(message)
        # The request is known not to have arrived.
        self.unsent = unsent


class Refused(CommandError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Connection:
    origin: str
    api_key: str = field(default="", repr=False)
    memory_id: str = ""
    token: str | None = field(default=None, repr=False)

    @property
    def memory_path(self) -> str:
        return addresses.memory_path(self.memory_id)

    @property
    def is_personal(self) -> bool:
        """Whether its key opens its member's personal memory."""
        return self.api_key.startswith(personal_keys.PREFIX)

    def in_personal_memory(self) -> "Connection":
        return replace(self, memory_id="personal")

    @property
    def tasks_path(self) -> str:
        return f"{self.memory_path}/insights/action-items"

    def task_path(self, task_id: str) -> str:
        if not task_id.strip():
            raise CommandError("The task's id is empty. `awareness board` lists the ids.")
        return f"{self.tasks_path}/{quote(task_id.strip(), safe='', errors='replace')}"

    def call(
        self, method: str, path: str, body: Any = None, *, allow: int = 0, seconds: float = 60
    ) -> Any:
        """`allow` names one failing status whose body is an answer all the same."""
        with self.opened(method, path, body, allow=allow, seconds=seconds) as response:
            return self._json(response)

    def get_if_supported(self, path: str) -> dict[str, Any]:
        """Empty from a server that is too old to have this route."""
        try:
            return dict(self.call("GET", path))
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return {}

    @contextmanager
    def opened(
        self, method: str, path: str, body: Any = None, *, allow: int = 0, seconds: float = 60
    ) -> Iterator[httpx.Response]:
        """A reply that has not been read yet."""
        try:
            with _client(self.origin).stream(
                method,
                self.origin + path,
                content=None if body is None else json.dumps(body),
                headers=self._headers(),
                timeout=seconds,
            ) as response:
                if not (response.is_success or response.status_code == allow):
                    reply, status = self._json(response), response.status_code
                    detail = reply.get("detail") if isinstance(reply, dict) else None
                    raise Refused(status, detail or f"The server said {status}.")
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unreachable(
                f"Cannot reach {self.origin} ({type(error).__name__}). Is `awareness up` running?",
                unsent=isinstance(error, httpx.ConnectError),
            ) from None

    def _headers(self) -> dict[str, str]:
        key = {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        # MCP has no memory in its path.
        return key | {"X-Awareness-Memory-Id": quote(self.memory_id, safe="")}

    def _json(self, response: httpx.Response) -> Any:
        try:
            return json.loads(response.read())
        except ValueError:
            # Or a proxy answers for one that is down.
            raise Unreachable(f"{self.origin} is not an Awareness server.") from None


@cache
def _client(origin: str) -> httpx.Client:
    # A proxy cannot reach this machine's loopback.
    return httpx.Client(trust_env=not is_loopback(urlsplit(origin).hostname or ""))


def origin_of(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise CommandError(f"{url!r} is not a server's address. Begin it with http:// or https://.")
    return url.rstrip("/").removesuffix("/api/v1")


def local_server(data: DataFolder, origin: str | None = None) -> Connection | None:
    return _connection(addresses.local_server(data.path, origin))


def remembered(data: DataFolder, project: Project) -> Connection | None:
    return _connection(addresses.remembered(data.path, project.root))


def remember(data: DataFolder, project: Project, connection: Connection) -> None:
    entry = {**vars(connection), "on_this_machine": bool(local_server(data, connection.origin))}
    # Locked, since two projects may be connected at once.
    with data.open_lock("projects.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        projects = data.read(addresses.PROJECTS_FILE)
        data.write(addresses.PROJECTS_FILE, {**projects, str(project.root): entry})


def connected(data: DataFolder, folder: Path) -> Connection | None:
    """What `connect` remembered for the project around this folder."""
    root = addresses.connected_root(data.path, folder)
    return _connection(addresses.remembered(data.path, root) if root else None)


def named_origin() -> str | None:
    url = os.environ.get("AWARENESS_BASE_URL")
    return origin_of(url) if url else None


def named_connection() -> Connection | None:
    origin, (key, memory_id) = named_origin(), _named_key()
    return Connection(origin, key, memory_id) if origin and key else None


def _named_key() -> tuple[str, str]:
    key = addresses.usable_key(os.environ.get("AWARENESS_API_KEY", ""))
    return key, os.environ.get("AWARENESS_MEMORY_ID", "")


def current_connection() -> Connection:
    """The clients' own variables, then what `connect` remembered, then the local server."""
    if named := named_connection():
        return named
    data, origin, (key, memory_id) = DataFolder.from_environment(), named_origin(), _named_key()
    # A stored key goes only to the server that it came from.
    known = connected(data, Path.cwd())
    if known is None or origin not in (None, known.origin):
        known = local_server(data, origin) or (Connection(origin) if origin else None)
    if known is None:
        raise CommandError("No server is known. Run `awareness up`, or `awareness connect URL`.")
    if key:
        return Connection(known.origin, key, memory_id)
    return replace(known, memory_id=memory_id or known.memory_id)


def _connection(address: Address | None) -> Connection | None:
    return Connection(*address) if address else None
