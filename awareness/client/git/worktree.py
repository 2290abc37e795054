"""The checkout in which one run of one task works."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from awareness.client.git.commands import GitError
from awareness.client.git.repository import Repository

_MARKER = re.compile(rb"^(?:<{7}|>{7}) ", re.MULTILINE)
# Git ignores these on purpose, and whoever checks the work out has their own.
_INSTALLED = ("node_modules", ".venv", "venv", "vendor", "target", "deps", "Pods", ".env")


@dataclass(frozen=True)
class Head:
    commit: str
    tree: str


@dataclass(frozen=True)
class Conflict:
    # What git left in each file, if it left a file.
    files: dict[str, bytes | None]


class Worktree:
    def __init__(self, repository: Repository, path: Path, branch: str) -> None:
        self.repository, self.path, self.branch = repository, path, branch
        self._own = repository.common / "worktrees" / path.name
        # Named, so that an agent which removes or rewrites `.git` cannot send git elsewhere.
        places = (f"--git-dir={self._own}", f"--work-tree={path}")
        # The check judges the work. A hook would be a second judge, whom the agent never hears.
        options = (*places, "-c", f"core.hooksPath={os.devnull}")
        self.git = replace(repository.git, folder=path, options=options)
        # It is there while the files may hold work of the agent's, and nothing of ours.
        self._unsaved = self._own / "awareness-unsaved"

    def create(self, start: str | None) -> None:
        """With no start, the branch exists."""
        place = str(self.path)
        what = ("--no-track", "-b", self.branch, place, start) if start else (place, self.branch)
        with self.repository.alone():
            self.repository.git("worktree", "add", "-q", "--no-checkout", *what)
        self.git("reset", "-q", "--hard")

    def remove(self) -> None:
        """Not by git, which refuses one that is half made, and would prune the user's own."""
        shutil.rmtree(self.path, ignore_errors=True)
        with self.repository.alone():
            shutil.rmtree(self._own, ignore_errors=True)

    def head(self) -> Head:
        return Head(*self.git("rev-parse", "HEAD", "HEAD^{tree}").split())

    def tree_of(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def lend(self) -> None:
        """To the agent."""
        self._unsaved.touch()

    def save(self, message: str, *options: str) -> list[str]:
        """Commit what the agent has left, wherever it has wandered. Returns what git ignored."""
        # No git of the agent's is running now, but one may have been stopped half way.
        (self._own / "index.lock").unlink(missing_ok=True)
        (self.repository.common / f"refs/heads/{self.branch}.lock").unlink(missing_ok=True)
        if (self._own / "HEAD").read_text().split() != ["ref:", f"refs/heads/{self.branch}"]:
            self.git("update-ref", f"refs/heads/{self.branch}", "HEAD")
            self.git("symbolic-ref", "HEAD", f"refs/heads/{self.branch}")
        ignored = self._add_all()
        if self._is_merging or self.git.ask("diff-index", "--cached", "--quiet", "HEAD") is None:
            self.git("commit", "-q", "--cleanup=whitespace", "--file=-", *options, stdin=message)
        self._unsaved.unlink(missing_ok=True)
        return [each for each in ignored if Path(each).name not in _INSTALLED]

    def salvage(self, message: str, conflict: Conflict | None = None) -> None:
        """After an agent was cut off. A conflict that it had not settled is met again next time."""
        if not self._unsaved.exists():
            return
        if self._is_merging and (not conflict or self.unsettled(conflict, vouched=False)):
            return
        try:
            self.save(message)
        except GitError:
            # A signing key that has locked itself must not cost the work.
            self.save(message, "--no-gpg-sign")

    def discard(self, ignored: Sequence[str]) -> None:
        for path in map(self.path.joinpath, ignored):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)

    def tidy(self) -> None:
        """What a check has left must not pass for the agent's work."""
        if self.git("status", "--porcelain", "--untracked-files=normal"):
            self.git("reset", "-q", "--hard")
            self.git("clean", "-fdq")

    def merge(self, commit: str, message: str) -> Conflict | None:
        """A conflict is left in the files, for the agent."""
        plain = ("--ff", "--commit", "--no-squash", "--no-verify-signatures")
        try:
            self.git("merge", "-q", *plain, "-m", message, commit)
        except GitError:
            if not (unmerged := self._unmerged()):
                raise
            return Conflict({name: self._read(name) for name in unmerged})
        return None

    def abandon_merge(self) -> None:
        self.git("reset", "-q", "--hard")

    def unsettled(self, conflict: Conflict, *, vouched: bool) -> list[str]:
        """A conflict such as a deleted file has no markers, so the agent's word settles it too."""
        unmerged = [] if vouched else self._unmerged()
        return [
            name
            for name, before in conflict.files.items()
            if _MARKER.search((now := self._read(name)) or b"")
            or (name in unmerged and now == before)
        ]

    def own_work(self, foundations: Sequence[str]) -> tuple[list[str], list[str]]:
        """The commits that only this branch has, the oldest first, and the files they change."""
        listing = ("-z", "--reverse", "--no-merges", "--no-renames", "--name-only")
        # No path begins with a slash.
        shape = ("--no-show-signature", "--format=/%H")
        words = self.git.paths("log", *listing, *shape, "HEAD", "--not", *foundations, "--")
        commits = [each[1:] for each in words if each.startswith("/")]
        return commits, sorted({x.removeprefix("\n") for x in words if not x.startswith("/")})

    def _add_all(self) -> list[str]:
        listing = ("--porcelain", "--no-renames", "--untracked-files=all", "--ignored=matching")
        lines = self.git.paths("status", "-z", *listing)
        # Of a repository within ours, as generators make them, git would add none of the files.
        if nested := [x[3:] for x in lines if x.startswith("??") and x.endswith("/")]:
            self.discard([f"{each}.git" for each in nested])
            if not any((self.path / each / ".git").exists() for each in nested):
                return self._add_all()
        self.git("add", "--all")
        return [each[3:] for each in lines if each.startswith("!!")]

    @property
    def _is_merging(self) -> bool:
        return (self._own / "MERGE_HEAD").exists()

    def _unmerged(self) -> list[str]:
        return self.git.paths("diff", "-z", "--name-only", "--diff-filter=U")

    def _read(self, name: str) -> bytes | None:
        file = self.path / name
        return file.read_bytes() if file.is_file() and not file.is_symlink() else None
