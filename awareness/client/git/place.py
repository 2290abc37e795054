"""Where in a project something happens: its paths, its branch and its commit.

Hooks import this, so it reads git's files and runs no git.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from awareness.runtime.checkouts import checkout_around, git_folders

_BRANCHES = "ref: refs/heads/"
_COMMIT = re.compile("[0-9a-f]{40,64}")


class Head(NamedTuple):
    # Empty before the first commit, and the branch is empty while none is checked out.
    commit: str = ""
    branch: str = ""


def top_of(folder: Path, root: Path) -> Path:
    """What paths are relative to: the worktree around the folder, or else the project's root."""
    return checkout_around(folder) or root


def relative(top: Path, path: str | Path) -> str | None:
    """The project's name for a path, or None if it leads outside, or into git's own files."""
    with suppress(ValueError, OSError):
        parts = Path(os.path.realpath(top / path)).relative_to(os.path.realpath(top)).parts
        return None if ".git" in map(str.lower, parts) else "/".join(parts)
    return None


def head_of(top: Path) -> Head:
    with suppress(OSError):
        own, common = git_folders(top)
        if (common / "reftable").exists():
            return _asked_of_git(top)
        head = (own / "HEAD").read_text(errors="replace").strip()
        if not head.startswith(_BRANCHES):
            return Head(_commit(head))
        branch = head.removeprefix(_BRANCHES)
        return Head(_commit(_tip(common, f"refs/heads/{branch}")), branch)
    return Head()


def _tip(common: Path, ref: str) -> str:
    with suppress(OSError):
        return (common / ref).read_text(errors="replace").strip()
    with suppress(OSError), (common / "packed-refs").open(errors="replace") as lines:
        return next((x.split()[0] for x in lines if x.endswith(f" {ref}\n")), "")
    return ""


def _commit(text: str) -> str:
    return text if _COMMIT.fullmatch(text) else ""


def _asked_of_git(top: Path) -> Head:
    """Its newer way of keeping branches is not text."""
    from awareness.client.git.commands import Git

    git = Git(top)
    return Head(git.commit_named("HEAD") or "", git.ask("branch", "--show-current") or "")
