"""The commits that changed a file or some of its lines, across renames."""

import heapq
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from awareness.client.git.reading import read_git

# Whatever the user's settings ask of a log.
_LOG = ("--literal-pathspecs", "log", "--no-show-signature", "--no-color", "--encoding=UTF-8")
_FORMAT = "--format=%x1e%H%x00%aI%x00%cI%x00%aN%x00%B%x00"


@dataclass(frozen=True)
class Commit:
    hash: str
    written_at: str
    committed_at: str
    author: str
    message: str
    # The name that the file had before, if this commit renamed it.
    former_path: str = ""


def of_file(top: Path, path: str) -> list[Commit]:
    """The newest first, back to the commit that made it. Outside a repository there are none."""
    # Git follows the old name from the rename on, so the rename must come after all its children.
    following = ("--follow", "--date-order", "-M", "-z", "--name-status")
    (log,) = read_git(top, (*_LOG, *following, _FORMAT, "--", path))
    commits = _commits(log)
    beside = (_beside_rename(top, each) for each in commits if each.former_path)
    merged = heapq.merge(
        commits, *beside, key=lambda each: datetime.fromisoformat(each.committed_at), reverse=True
    )
    return list(dict.fromkeys(merged))


def _beside_rename(top: Path, rename: Commit) -> list[Commit]:
    """Edits under the old name, made on branches that did not have the rename yet."""
    edits = (*_LOG, "--full-history", "--diff-filter=M", "--no-patch", _FORMAT)
    since = (f"{rename.hash}..HEAD", "--", rename.former_path)
    if not (found := _commits(*read_git(top, (*edits, *since)))):
        return []
    of_a_namesake = _commits(*read_git(top, (*edits, "--ancestry-path", *since)))
    return [each for each in found if each not in of_a_namesake]


def of_lines(top: Path, path: str, first: int, last: int) -> tuple[list[Commit], bool]:
    """And whether they have been changed since the last commit. `path` is the committed name."""
    (changes,) = read_git(top, ("--literal-pathspecs", "diff-index", "-U0", "HEAD", "--", path))
    (start, _), (_, end) = (_committed(changes or "", line) for line in (first, last))
    edits = (range(new, new + size) for _, _, new, size in _hunks(changes or ""))
    is_edited = any(each and each[0] <= last and first <= each[-1] for each in edits)
    if start > end:
        return [], True
    (log,) = read_git(top, (*_LOG, "--no-patch", _FORMAT, f"-L{start},{end}:{path}"))
    return _commits(log), is_edited or log is None


def _hunks(changes: str) -> list[tuple[int, int, int, int]]:
    found = re.findall(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", changes, re.MULTILINE)
    return [(int(a), int(b or 1), int(c), int(d or 1)) for a, b, c, d in found]


def _committed(changes: str, line: int) -> tuple[int, int]:
    """The first and last committed lines that a line of the working tree stands for."""
    shift = 0
    for old, old_size, new, new_size in _hunks(changes):
        if new_size and new <= line < new + new_size:
            # Lines that were only added stand for none.
            return (old, old + old_size - 1) if old_size else (old + 1, old)
        if line > new:
            shift += old_size - new_size
    return line + shift, line + shift


def _commits(log: str | None) -> list[Commit]:
    commits = []
    for record in re.split("\x1e(?=[0-9a-f]{40,64}\0)", log or "")[1:]:
        own, written_at, committed_at, author, message, *rest = record.split("\0")
        status, *paths = [each for each in rest if each.strip()] or [""]
        former = paths[0] if status.strip().startswith("R") else ""
        commits.append(Commit(own, written_at, committed_at, author, message.strip(), former))
    return commits
