"""Find the repository around a folder, without running git. Hooks import this."""

from pathlib import Path


def project_root(folder: Path) -> Path:
    """A repository, its worktrees and its subfolders are one project. Any other folder is one."""
    folder = folder.resolve()
    repository = next((each for each in (folder, *folder.parents) if is_checkout(each)), None)
    return _main_checkout(repository) if repository else folder


def is_checkout(folder: Path) -> bool:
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
