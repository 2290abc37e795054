"""Check citations against the working tree. Git is run only for lines that have left their file."""

import math
import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from awareness.client.code.lines import Fingerprint, Lines
from awareness.client.git.reading import is_hash, read_git
from awareness.core.marks import CHANGED, FRESH, GONE, MOVED, Citation

_MOST_SEARCHED = 5000
_FILES_KEPT = 200

# The files in which moved lines may be, and the new name of each that was renamed.
Changes = tuple[list[str], dict[str, str]]


class Checker:
    """With `seconds`, it stops searching other files after so long, and so errs to a warning."""

    def __init__(self, top: Path, seconds: float = math.inf) -> None:
        self._top, self._deadline = top, time.monotonic() + seconds
        self._files: dict[str, Lines | None] = {}
        self._changes: dict[str, Changes] = {}

    def check(self, cited: Citation) -> Citation:
        """The same citation, with its state and its present place."""
        state, path, passage = self.locate(cited)
        return {
            "path": path,
            "from": passage.start + 1,
            "to": passage.stop,
            "state": state,
            "fingerprint": cited["fingerprint"],
        }

    def locate(self, cited: Citation) -> tuple[str, str, range]:
        """For lines that have changed, the passage is a guess."""
        path, was = cited["path"], range(cited["from"] - 1, cited["to"])
        wanted = Fingerprint.read(cited["fingerprint"])
        if (lines := self.lines(path)) and lines.holds(was, wanted):
            return FRESH, path, was
        if lines and (found := lines.find(wanted, was, is_own_file=True)):
            return MOVED, path, found
        others, renames = self._changes_since(cited.get("commit", ""))
        heir = path if lines else renames.get(path, path)
        for other in self._to_search(path, heir, others):
            there = self.lines(other)
            if there and (found := there.find(wanted, was, is_own_file=other == heir)):
                return MOVED, other, found
        if lines := self.lines(heir):
            return CHANGED, heir, lines.guess(wanted, was)
        return GONE, path, was

    def lines(self, path: str) -> Lines | None:
        if path not in self._files:
            if len(self._files) == _FILES_KEPT:
                self._files.clear()
            self._files[path] = Lines.at(self._top, path)
        return self._files[path]

    def _to_search(self, path: str, heir: str, others: list[str]) -> Iterator[str]:
        """The likeliest first. Lines seldom move to a file of another kind, unless it is whole."""
        own = PurePosixPath(path)
        alike = (x for x in others if x.endswith(own.suffix) or own.stem in x)
        ordered = sorted(alike, key=lambda each: not each.endswith(own.name))
        for other in dict.fromkeys([heir, *ordered[:_MOST_SEARCHED]]):
            if other != path and (other == heir or time.monotonic() < self._deadline):
                yield other

    def _changes_since(self, commit: str) -> Changes:
        if commit not in self._changes:
            self._changes[commit] = changes_since(self._top, commit)
        return self._changes[commit]


def changes_since(top: Path, commit: str) -> Changes:
    """With a commit that is not known here, any file may have changed."""
    untracked = ("ls-files", "-z", "--others", "--exclude-standard")
    if is_hash(commit):
        # Unlike `git diff`, this never writes to the user's index.
        listed, new = read_git(top, ("diff-index", "-z", "-M", "--name-status", commit), untracked)
        if listed is not None and new is not None:
            changed, renames = _read_changes(listed)
            return [*changed, *filter(None, new.split("\0"))], renames
    (every,) = read_git(top, (*untracked, "--cached"))
    files = _walked(top) if every is None else filter(None, every.split("\0"))
    return [*files], {}


def _read_changes(listed: str) -> Changes:
    changed, renames, fields = [], {}, iter(listed.split("\0")[:-1])
    for status in fields:
        path = next(fields)
        if status.startswith("R"):
            renames[path] = next(fields)
        if status != "D":
            changed.append(renames.get(path, path))
    return changed, renames


def _walked(top: Path) -> Iterator[str]:
    """For a project that is no repository."""

    def files() -> Iterator[str]:
        for folder, folders, names in os.walk(top):
            folders[:] = [each for each in folders if not each.startswith(".")]
            yield from (Path(folder, name).relative_to(top).as_posix() for name in names)

    return islice(files(), _MOST_SEARCHED)
