"""Find one project's past conversations in every host."""

from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path

from awareness.client.addresses import connected_root
from awareness.client.hosts import WITH_HOOKS, host_named, opencode
from awareness.client.hosts.base import Host
from awareness.client.importers.sources import UNREADABLE, Source
from awareness.client.importers.transcripts import (
    Metadata,
    Turn,
    Wanted,
    read_conversations,
    read_turns,
)


def find_history(data: Path, root: Path) -> list[Source]:
    """A conversation belongs to the folder that it records. The name of its file proves nothing."""

    @cache
    def holds(folder: str) -> bool:
        with suppress(OSError, ValueError):
            return Path(folder).is_absolute() and connected_root(data, Path(folder)) == root
        return False

    def is_ours(metadata: Metadata) -> bool:
        if "project_hash" in metadata:
            return bool(metadata["project_hash"] == sha256(bytes(root)).hexdigest())
        return holds(str(metadata.get("project")))

    return [
        Source(
            host.title, path, path.stat().st_size, partial(read_conversations, host, path, is_ours)
        )
        for host in map(host_named, WITH_HOOKS)
        # The oldest first, so that what a fork copied is filed under the first conversation.
        for path in sorted(filter(Path.is_file, host.transcripts()), key=_last_changed)
        if _concerns(host, path, is_ours)
    ]


def _last_changed(path: Path) -> float:
    return path.stat().st_mtime


def _concerns(host: Host, path: Path, is_ours: Wanted) -> bool:
    try:
        turns = (x for x in read_turns(host, path, wanted=is_ours) if isinstance(x, Turn))
        placed = (x for x in turns if not x.metadata.keys().isdisjoint(("project", "project_hash")))
        first = next(placed, None)
    except UNREADABLE:
        # All projects share that one file, so its damage is worth reporting.
        return host is opencode.HOST
    return bool(first and is_ours(first.metadata))
