"""Tell which turns of a conversation are one project's. A conversation can move between folders."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from awareness.client.addresses import connected_root
from awareness.client.hosts.base import Role
from awareness.client.importers.transcripts import Metadata, Turn


class Ownership:
    """A prompt belongs where it was typed, and its answer with it, wherever the agent then went."""

    def __init__(self, data: Path, root: Path, *, ours: bool | None = None) -> None:
        self.data, self.root = data, root
        # Whether the last prompt was this project's. None before the first.
        self.ours = ours
        self._session = ""
        self._roots: dict[str, Path | None] = {}

    def holds(self, turn: Turn) -> bool:
        """Give it each turn, in order."""
        if self._session not in ("", turn.session):
            self.ours = None
        self._session = turn.session
        if turn.role == Role.USER or self.ours is None:
            # Such as a submodule, which is no project's until it is connected itself.
            strayed = self.ours and self._is_unclaimed_within(turn.metadata)
            self.ours = strayed or self.is_home(turn.metadata)
        return self.ours

    def is_home(self, metadata: Metadata) -> bool:
        if "project_hash" in metadata:
            return bool(metadata["project_hash"] == sha256(bytes(self.root)).hexdigest())
        return self._root_of(str(metadata.get("project"))) == self.root

    def _is_unclaimed_within(self, metadata: Metadata) -> bool:
        folder = str(metadata.get("project"))
        return Path(folder).is_relative_to(self.root) and self._root_of(folder) is None

    def _root_of(self, folder: str) -> Path | None:
        if folder not in self._roots:
            self._roots[folder] = None
            with suppress(OSError, ValueError):
                if Path(folder).is_absolute():
                    self._roots[folder] = connected_root(self.data, Path(folder))
        return self._roots[folder]
