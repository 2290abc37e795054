"""Look up the server, the key and the memory that were saved for a project. Hooks import this."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from awareness.core.personal_keys import without_personal_access
from awareness.runtime.checkouts import is_checkout, project_root
from awareness.runtime.private_files import SERVER_FILE, read_object

PROJECTS_FILE = "projects.json"


class Address(NamedTuple):
    origin: str
    api_key: str
    memory_id: str
    token: str | None = None

    def __repr__(self) -> str:
        return f"Address({self.origin!r})"


def memory_path(memory_id: str) -> str:
    return f"/api/v1/memories/{quote(memory_id or 'local', safe='')}"


def in_a_task() -> bool:
    """Whether `awareness work` is running the agent that started us."""
    return bool(os.environ.get("AWARENESS_TASK_ID"))


def usable_key(key: str) -> str:
    """A task's run is read by the whole project, so its agent is told nobody's preferences."""
    return without_personal_access(key) if in_a_task() else key


def local_server(data: Path, origin: str | None = None) -> Address | None:
    """This machine's server; if an origin is given, only if that is its address."""
    server = read_object(data / SERVER_FILE)
    if not server:
        return None
    own = server["url"]
    if origin not in (None, own, own.replace("127.0.0.1", "localhost"), server["public_url"]):
        return None
    return Address(origin or own, usable_key(server["api_key"]), server.get("memory_id", ""))


def remembered(data: Path, root: Path) -> Address | None:
    entry = read_object(data / PROJECTS_FILE).get(str(root))
    if entry is None:
        return None
    # This machine's server may have come back on another port.
    if entry.pop("on_this_machine") and (server := local_server(data)):
        entry["origin"] = server.origin
    entry["api_key"] = usable_key(entry["api_key"])
    return Address(**entry)


def connected_root(data: Path, folder: Path) -> Path | None:
    """The connected project that this folder belongs to."""
    projects, root = read_object(data / PROJECTS_FILE), project_root(folder)
    # A project that is not a repository reaches down into its subfolders too.
    above = [] if is_checkout(root) else root.parents
    return next((each for each in (root, *above) if str(each) in projects), None)
