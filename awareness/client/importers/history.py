"""Find one project's past conversations in every host."""

import json
import mmap
from functools import partial
from pathlib import Path

from awareness.client.hosts import WITH_HOOKS, host_named, opencode
from awareness.client.hosts.base import Host
from awareness.client.importers.ownership import Ownership
from awareness.client.importers.records import Read
from awareness.client.importers.sources import UNREADABLE, Source
from awareness.client.importers.transcripts import Turn, read_turns, records_of


def find_history(data: Path, root: Path) -> list[Source]:
    """By the folders that a conversation records. The name of its file proves nothing."""
    return [
        Source(host.title, path, path.stat().st_size, partial(_read, host, path, data, root))
        for host in map(host_named, WITH_HOOKS)
        # The oldest first, so that what a fork copied is filed under the first conversation.
        for path in sorted(filter(Path.is_file, host.transcripts()), key=_last_changed)
        if _concerns(host, path, Ownership(data, root))
    ]


def _read(host: Host, path: Path, data: Path, root: Path) -> Read:
    ownership = Ownership(data, root)
    read = read_turns(host, path, wanted=ownership.is_home, root=root)
    return records_of(x for x in read if not isinstance(x, Turn) or ownership.holds(x))


def _last_changed(path: Path) -> float:
    return path.stat().st_mtime


def _concerns(host: Host, path: Path, ownership: Ownership) -> bool:
    """A file is read to its end only if it names the project, since most are other projects'."""
    try:
        read = read_turns(host, path, wanted=ownership.is_home, with_sub_agents=False)
        turns = (x for x in read if isinstance(x, Turn))
        placed = (x for x in turns if not x.metadata.keys().isdisjoint(("project", "project_hash")))
        if (first := next(placed, None)) is None:
            return False
        return ownership.holds(first) or (
            _names(path, ownership.root) and any(map(ownership.holds, placed))
        )
    except UNREADABLE:
        # All projects share that one file, so its damage is worth reporting.
        return host is opencode.HOST


def _names(path: Path, root: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(json.dumps(str(root), ensure_ascii=False)[:-1].encode()) >= 0
