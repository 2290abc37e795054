"""Tell which project a folder belongs to, without running git in it."""

from dataclasses import dataclass
from pathlib import Path

from awareness.core.ids import digest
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
    """A repository, its worktrees and its subfolders are one project. Any other folder is one."""
    folder = folder.resolve()
    repository = next((each for each in (folder, *folder.parents) if _is_checkout(each)), None)
    root = _main_checkout(repository) if repository else folder
    return Project(root, "project:" + digest(data.random_value("machine_id"), root)[:32])


def _is_checkout(folder: Path) -> bool:
    return (folder / ".git").exists()


def _main_checkout(checkout: Path) -> Path:
    link = checkout / ".git"
    if not link.is_file():
        return checkout
    git_dir = checkout / link.read_text(errors="replace").removeprefix("gitdir:").strip()
    # A worktree names the repository that it shares; a submodule does not.
    pointer = git_dir / "commondir"
    if not pointer.is_file():
        return checkout
    common = (git_dir / pointer.read_text(errors="replace").strip()).resolve()
    return common.parent if common.name == ".git" else common
