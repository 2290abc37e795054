"""Find the repository around a folder, without running git. Hooks import this."""

from pathlib import Path


def project_root(folder: Path) -> Path:
    """A repository, its worktrees and its subfolders are one project. Any other folder is one."""
    checkout = checkout_around(folder)
    return _main_checkout(checkout) if checkout else folder.resolve()


def checkout_around(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((each for each in (folder, *folder.parents) if is_checkout(each)), None)


def is_checkout(folder: Path) -> bool:
    return (folder / ".git").exists()


def git_folders(checkout: Path) -> tuple[Path, Path]:
    """Where git keeps what is this checkout's own, and what its worktrees share."""
    own = checkout / ".git"
    if not own.is_file():
        return own, own
    own = checkout / own.read_text(errors="replace").removeprefix("gitdir:").strip()
    # A worktree names the repository that it shares; a submodule does not.
    pointer = own / "commondir"
    if not pointer.is_file():
        return own, own
    return own, (own / pointer.read_text(errors="replace").strip()).resolve()


def _main_checkout(checkout: Path) -> Path:
    own, common = git_folders(checkout)
    if own == common:
        return checkout
    return common.parent if common.name == ".git" else common
