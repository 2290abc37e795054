"""Tell whether what was said on another branch holds in this checkout."""

from contextlib import suppress
from pathlib import Path

from awareness.client.git.place import head_of
from awareness.client.git.reading import is_hash, read_git
from awareness.runtime.checkouts import git_folders

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_FORMAT = "--format=%(refname) %(objectname) %(symref) %(upstream:track) %(upstream)"


class Branches:
    def __init__(self, top: Path) -> None:
        self._top, self._current = top, head_of(top).branch
        # By name. A local branch comes before a remote one.
        self._tips: dict[str, str] = {}
        # Local ones that were pushed, each with whether the remote has since deleted it.
        self._pushed: dict[str, bool] = {}
        named = ""
        (refs,) = read_git(top, ("for-each-ref", _FORMAT, "refs/heads", "refs/remotes"))
        for line in (refs or "").splitlines():
            ref, tip, points_to, upstream = line.split(" ", 3)
            if ref.endswith("/HEAD"):
                named = _name(points_to) if "/origin/" in ref or not named else named
                continue
            self._tips.setdefault(_name(ref), tip)
            if upstream.strip():
                self._pushed[_name(ref)] = upstream.startswith("[gone]")
        only = [*self._tips] if len(self._tips) == 1 else []
        known = (each for each in (named, *_USUAL_DEFAULTS, *only) if each in self._tips)
        self.default = next(known, self._current if not self._tips else "")

    def is_merged(self, branch: str, commit: str) -> bool | None:
        """Into this checkout or the default branch. None where the repository cannot tell."""
        if branch in (self._current, self.default):
            return True
        if not is_hash(tip := self._tips.get(branch, commit)):
            return None
        bases = ["HEAD", *([self._tips[self.default]] if self.default in self._tips else [])]
        (ahead,) = read_git(self._top, ("rev-list", "-1", tip, "--not", *bases))
        if not ahead:
            return None if ahead is None else not self._is_only_begun(branch)
        # A squash or a rebase leaves the commits behind, and takes their changes.
        merges = [("merge-tree", "--write-tree", base, tip) for base in bases]
        trees = read_git(self._top, *merges, *(("rev-parse", f"{x}^{{tree}}") for x in bases))
        merged, as_they_are = trees[: len(bases)], trees[len(bases) :]
        if any(x and x == y for x, y in zip(merged, as_they_are, strict=True)):
            return True
        # Those changes conflict once they are edited again, and by then the branch is deleted.
        is_deleted = branch not in self._tips or self._pushed.get(branch, False)
        return None if is_deleted and not any(merged) else False

    def _is_only_begun(self, branch: str) -> bool:
        """It has had no commit of its own, so git counts it as merged."""
        if branch in self._tips and branch not in self._pushed:
            with suppress(OSError):
                moves = (git_folders(self._top)[1] / "logs/refs/heads" / branch).read_bytes()
                return moves.count(b"\n") == 1 and b"\tbranch: Created from" in moves
        return False


def _name(ref: str) -> str:
    return ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]
