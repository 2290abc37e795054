"""What tells one repository from another, in every clone."""

import re
from pathlib import Path

from awareness.client.git.commands import Git

_ADDRESS = re.compile(r"(?:\w+://)?(?:[^@/]*@)?([^:/]+)(?::\d+/|[:/])/?(.*?)(?:\.git)?/*")


def tips_of(git: Git, branch: str) -> list[str]:
    """Here and on the origin, since either may be ahead."""
    refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}") if branch else ()
    return [commit for commit in map(git.commit_named, refs) if commit]


def first_commit(git: Git) -> str:
    """A shallow clone does not have it, but its origin may be a folder that does."""
    if git.ask("rev-parse", "--is-shallow-repository") == "true":
        origin = git.folder / (git.ask("config", "remote.origin.url") or "").removeprefix("file://")
        git = Git(origin)
        if git.ask("rev-parse", "--is-shallow-repository") != "false":
            return ""
    return git.ask("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--") or ""


def origin_of(git: Git) -> str:
    """The same by SSH and by HTTPS, and with no password. Empty for a folder."""
    url = git.ask("config", "remote.origin.url") or ""
    found = _ADDRESS.fullmatch(url) if ":" in url and not url.startswith("file:") else None
    return f"{found[1]}/{found[2]}".lower() if found else ""


def checkouts_of(git: Git) -> list[Path]:
    lines = (git.ask("worktree", "list", "--porcelain") or "").splitlines()
    return [Path(x.removeprefix("worktree ")) for x in lines if x.startswith("worktree ")]
