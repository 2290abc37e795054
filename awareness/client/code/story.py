"""The story of a file or a line: git's commits, woven with what the memory knows."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from awareness.client.code import citing
from awareness.client.code.checking import changes_since
from awareness.client.code.checkout import Checkout
from awareness.client.code.recalling import branches_of, check_citations
from awareness.client.connections import Connection
from awareness.client.git import story as git
from awareness.client.git.story import Commit
from awareness.core import stories
from awareness.core.stories import Entry
from awareness.core.timestamps import timestamp
from awareness.runtime.errors import CommandError

_ASKED = 500


@dataclass(frozen=True)
class Story:
    path: str
    line: int | None
    former_paths: list[str]
    # The newest first.
    story: list[Entry]


def tell(server: Connection, checkout: Checkout, folder: Path, target: str) -> Story:
    top = checkout.top
    name, first, last = stories.split_lines(target)
    if (folder / target).is_file():
        name, first, last = target, None, None
    path = citing.path_in(top, folder, name)
    if (top / path).is_dir():
        raise CommandError(f"{name} is a folder. Name a file, or use `awareness recall --file`.")
    span = None if first is None or last is None else range(min(first, last), max(first, last) + 1)
    if span:
        citing.require_lines(citing.lines_of(top, path), path, span[0], span[-1])

    committed, commits = _history(checkout, path)
    former = [{"path": committed}] * (committed != path) + [
        {"path": each.former_path, "until": _after(each.committed_at)}
        for each in reversed(commits)
        if each.former_path
    ]
    wanted = {"path": path, "former": former, "commits": not commits, "limit": _ASKED}
    reply = server.call("POST", f"{server.memory_path}/why", wanted)
    known: list[Entry] = reply["story"]
    if not (commits or known or (top / path).exists()):
        raise CommandError(f"{path}: there is no such file in the project, and none is remembered.")
    check_citations(checkout, known)
    checkout.judge(branches_of(known))
    for each in known:
        if each.get("branch") in checkout.unmerged():
            each["unmerged"] = True

    if span:
        lines = _Lines(top, path, committed, commits, span)
        commits, known = lines.commits, [*filter(lines.concerns, known)]
    entries = stories.newest_first([*known, *map(_entry, commits)])
    return Story(path, first, reply["former_paths"], entries)


def _history(checkout: Checkout, path: str) -> tuple[str, list[Commit]]:
    """With its name in the last commit, which is another after `git mv`."""
    if (commits := git.of_file(checkout.top, path)) or not checkout.head.commit:
        return path, commits
    _, renames = changes_since(checkout.top, checkout.head.commit)
    committed = next((old for old, new in renames.items() if new == path), None)
    return (committed, git.of_file(checkout.top, committed)) if committed else (path, [])


class _Lines:
    """Git knows which commits changed a line, and the memory only which files were changed."""

    def __init__(
        self, top: Path, path: str, committed: str, of_file: list[Commit], wanted: range
    ) -> None:
        self._path, self._wanted = path, wanted
        self.commits, self._is_edited = git.of_lines(top, committed, wanted[0], wanted[-1])
        self._hashes = {each.hash for each in self.commits}
        self._of_file = of_file[::-1]

    def concerns(self, entry: Any) -> bool:
        match entry["type"]:
            case "card":
                cited = [x for x in entry.get("citations", []) if x["path"] == self._path]
                first, last = self._wanted[0], self._wanted[-1]
                covers = any(x["from"] <= last and first <= x["to"] for x in cited)
                return covers or "citations" not in entry
            case "task":
                return not self._hashes.isdisjoint(entry.get("commits", []))
            case "commit":
                return entry["id"] in self._hashes
        return not entry.get("unmerged") and self._led_to_a_change(entry)

    def _led_to_a_change(self, entry: Entry) -> bool:
        """An edit is in the commits that were made before its answer, or else in the next one."""
        end = self._commits_until(entry["at"], entry.get("commit"))
        start = end
        if "asked_at" in entry:
            start = self._commits_until(entry["asked_at"], entry.get("asked_at_commit"))
        if start == len(self._of_file):
            return self._is_edited
        return any(x.hash in self._hashes for x in self._of_file[start : max(end, start + 1)])

    def _commits_until(self, at: str, checked_out: str | None) -> int:
        """How many of the file's there were. Git's times are in whole seconds, so hashes win."""
        if checked_out in (hashes := [each.hash for each in self._of_file]):
            return hashes.index(checked_out) + 1
        return sum(_time(each.written_at) <= _time(at) for each in self._of_file)


def _entry(commit: Commit) -> Entry:
    return Entry(
        type="commit",
        id=commit.hash,
        at=timestamp(_time(commit.written_at)),
        text=commit.message,
        detail=commit.author,
        commit=commit.hash,
    )


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC)


def _after(text: str) -> str:
    return (_time(text) + timedelta(seconds=1)).isoformat()
