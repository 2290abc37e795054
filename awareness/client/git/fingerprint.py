"""Tell whether an agent has changed the checkout that it was run in."""

import contextlib
from pathlib import Path

from awareness.client.git.commands import Git, GitError


def fingerprint(folder: Path) -> object | None:
    """None outside a repository."""
    git = Git(folder, variables={"GIT_OPTIONAL_LOCKS": "0"})
    try:
        root = Path(git("rev-parse", "--show-toplevel"))
        changed = git.paths("status", "-z", "--porcelain", "--no-renames", "--untracked-files=all")
    except GitError:
        return None
    return git.commit_named("HEAD"), {line: _stamp(root / line[3:]) for line in changed}


def _stamp(file: Path) -> int:
    with contextlib.suppress(OSError):
        return file.lstat().st_mtime_ns
    return 0
