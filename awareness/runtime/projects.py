"""Tell which project a folder belongs to, and name it for a server."""

from dataclasses import dataclass
from pathlib import Path

from awareness.core.ids import digest
from awareness.runtime.checkouts import project_root
from awareness.runtime.folders import DataFolder


@dataclass(frozen=True)
class Project:
    root: Path
    # The external id of its memory. It tells a server nothing about the path, and differs
    # between machines, where /app may be two unrelated projects.
    id: str

    @property
    def name(self) -> str:
        return self.root.name.removesuffix(".git") or "root"


def project_at(folder: Path, data: DataFolder) -> Project:
    root = project_root(folder)
    return Project(root, "project:" + digest(data.random_value("machine_id"), root)[:32])
