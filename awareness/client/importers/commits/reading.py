"""Turn the commits that a memory lacks into records.

A commit is known by what a rebase keeps: its author, its date and its message. The memory is asked
about those, a thousand at a time, and only for the rest does git work out the files.
"""

import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from awareness.client.code.branches import Branches
from awareness.client.git import identity, log
from awareness.client.git.commands import Git
from awareness.client.git.log import Changes, Commit
from awareness.client.git.reading import is_hash
from awareness.client.importers.commits import messages
from awareness.client.importers.commits.reverts import Reverts
from awareness.client.importers.records import Read, Record
from awareness.client.importers.sending import BATCH_RECORDS, Settled
from awareness.core import limits
from awareness.core.ids import digest
from awareness.core.redaction import Redactor

COMMIT = "commit"
_AT_ONCE = 1000
_LAST_SECOND = 2**37
# The server would refuse all of a commit's paths for one of these.
_UNFIT_PATH = re.compile(r"\A(?:~|[a-zA-Z]:/)|[\x00-\x1f\x7f⟦⟧\\]")


@dataclass(frozen=True)
class Held:
    """A commit's event in the memory."""

    external_id: str
    commit: str
    branch: str
    actor: str
    written: int
    committed: int
    reverted_by: str
    # The first few. None if they are not known.
    files: list[str] | None


@dataclass
class _Read:
    commit: Commit
    branch: str
    reverted_by: str
    name: str
    held: Held | None = None
    # Its event is under another hash, which this commit may or may not have taken the place of.
    is_in_doubt: bool = False

    @property
    def name_of_twin(self) -> str:
        """For a second commit with the same author, second and message."""
        return f"{self.name}:{self.commit.hash[:12]}"


class History:
    """What is checked out, and the default branch."""

    def __init__(self, top: Path, look_up: Callable[[dict[str, Any]], Any]) -> None:
        self.git, self._look_up = Git(top), look_up
        # With git's own message, for a repository that it will not open.
        self._cut_off = log.cut_off_at(self.git)
        head = self.git.commit_named("HEAD")
        default = Branches(top).default
        self._merged = identity.tips_of(self.git, default) or [*filter(None, [head])]
        self._tips = [*filter(None, [head]), *self._merged]
        self._reverts = Reverts(self.git)
        # The external ids of the last records, which may not have reached the memory yet.
        self._on_their_way: deque[str] = deque(maxlen=BATCH_RECORDS + 1)

    def count(self) -> int:
        return int(self.git("rev-list", "--count", *self._tips, "--")) if self._tips else 0

    def read(self) -> Read:
        everything = self._commits()
        while some := list(islice(everything, _AT_ONCE)):
            yield from (each for each in some if isinstance(each, Settled))
            yield from self._records([each for each in some if isinstance(each, _Read)])
        for commit, revert in self._reverts.of_unknown.items():
            yield Record("revert", {"commit": commit, "reverted_by": revert}, revert[:12])

    def _commits(self) -> Iterator[_Read | Settled]:
        if not self._tips:
            return
        unmerged = [self._tips[0], *(f"^{each}" for each in self._merged)]
        for branch, revisions in ((self._branch(), unmerged), ("", self._merged)):
            for commit in log.commits(self.git, *revisions):
                reverted_by = self._reverts.reverter_of(commit, is_merged=not branch)
                if reason := messages.reason_to_skip(commit):
                    yield Settled(reason, {}, commit.hash[:12], "left_out")
                else:
                    # With no secret, which could be guessed from the digest.
                    said = Redactor().text(commit.subject)
                    name = digest(commit.typed_author, commit.written, said)[:32]
                    yield _Read(commit, branch, reverted_by, f"commit:{name}")

    def _branch(self) -> str:
        if current := self.git("branch", "--show-current"):
            return current
        refs = ("--contains", "HEAD", "--count=1", "refs/heads", "refs/remotes/origin")
        holder = self.git.ask("for-each-ref", "--format=%(refname:lstrip=2)", *refs)
        return (holder or "HEAD").removeprefix("origin/")

    def _records(self, read: list[_Read]) -> Read:
        if not read:
            return
        names = [name for each in read for name in (each.name, each.name_of_twin)]
        reply = self._look_up({"external_ids": names, "times": [_time(x.commit) for x in read]})
        held, deleted = [Held(**each) for each in reply["commits"]], set(reply["deleted"])
        by_hash = {each.commit: each for each in held}
        for each in read:
            each.held = by_hash.pop(each.commit.hash, None)
        new = [x for x in read if not x.held and deleted.isdisjoint((x.name, x.name_of_twin))]
        taken = set(self._on_their_way)
        self._find_rewritten(new, [x for x in by_hash.values() if x.external_id not in taken])
        wanted = [*new, *(x for x in read if x.held and x.held.commit == x.commit.hash)]
        wanted = [each for each in wanted if self._differs(each)]
        changes = log.changes(self.git, [x.commit for x in wanted]) if wanted else {}
        taken, fresh = taken | {each.external_id for each in held}, {x.commit.hash for x in new}
        for each in read:
            name = each.commit.hash
            if name in changes:
                yield self._record(each, changes[name], taken)
            else:
                is_deleted = not each.held and name not in fresh
                yield Settled(COMMIT, {}, name[:12], "deleted" if is_deleted else "known")

    def _find_rewritten(self, new: list[_Read], others: list[Held]) -> None:
        """Give a commit that was rebased or amended the event of its earlier form."""
        by_name, by_time = defaultdict(list), defaultdict(list)
        times = {_time(each.commit) for each in new}
        others = [x for x in others if x.written in times and is_hash(x.commit)]
        abandoned = log.abandoned(self.git, [each.commit for each in others])
        for held in others:
            by_name[":".join(held.external_id.split(":")[:2])].append(held)
        for each in new:
            for held in sorted(by_name[each.name], key=lambda x: x.commit not in abandoned):
                if held.commit in abandoned or not self._is_in_history(held.commit):
                    each.held, each.is_in_doubt = held, held.commit not in abandoned
                    by_name[each.name].remove(held)
                    break
        for held in (x for rest in by_name.values() for x in rest if x.commit in abandoned):
            by_time[held.actor, held.written].append(held)
        for each in new:
            reworded = by_time.get((messages.author_of(each.commit), _time(each.commit)))
            if reworded and not each.held:
                each.held = reworded.pop()

    def _is_in_history(self, commit: str) -> bool:
        return any(self.git.is_ancestor(commit, tip) for tip in dict.fromkeys(self._tips))

    def _differs(self, read: _Read) -> bool:
        held, commit = read.held, read.commit
        if held is None or held.commit != commit.hash:
            return True
        has_files = held.files is None and commit.hash not in self._cut_off
        is_merged = bool(held.branch) and not read.branch
        return has_files or is_merged or self._reverter(read) != held.reverted_by

    def _reverter(self, read: _Read) -> str:
        """An older clone has not heard of a revert, and must not take it back."""
        known = read.held.reverted_by if read.held else ""
        return read.reverted_by or ("" if known in self._reverts.undone else known)

    def _record(self, read: _Read, changes: Changes, taken: set[str]) -> Record:
        commit, held = read.commit, read.held
        is_cut_off = commit.hash in self._cut_off
        files = [] if is_cut_off else [each for each in changes.files if _is_fit(each)]
        if held and read.is_in_doubt:
            if held.files and files and not {*held.files} & {*files}:
                held = read.held = None
            elif (not read.branch, commit.committed) < (not held.branch, held.committed):
                return Settled(COMMIT, {}, commit.hash[:12], "known")
        name = read.name_of_twin if read.name in taken else read.name
        if held and held.external_id.startswith(read.name):
            name = held.external_id
        taken.add(name)
        self._on_their_way.append(name)
        metadata: dict[str, Any] = {"committed": commit.committed}
        metadata |= {"shallow": True} if is_cut_off else {}
        metadata |= {"renamed": renamed} if (renamed := _renamed(changes, files)) else {}
        was_merged = held and held.commit == commit.hash and not held.branch
        fields = {
            "external_id": name,
            "replaces": held and held.external_id,
            "content": messages.message_of(commit),
            "actor": messages.author_of(commit),
            "timestamp": _iso(_time(commit)),
            "commit": commit.hash,
            "branch": "" if was_merged else read.branch,
            "files": files,
            "metadata": metadata,
            "reverted_by": self._reverter(read),
        }
        return Record(COMMIT, fields, commit.hash[:12])


def _time(commit: Commit) -> int:
    """A clock that was far off must not cost the commit."""
    return next((x for x in (commit.written, commit.committed) if x < _LAST_SECOND), 0)


def _iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _is_fit(path: str) -> bool:
    return len(path) <= limits.PATH_CHARS and not _UNFIT_PATH.search(path)


def _renamed(changes: Changes, files: list[str]) -> dict[str, str]:
    """As many as an event's metadata can hold."""
    renamed, room = {}, limits.METADATA_BYTES - 1000
    for new, old in changes.renamed.items():
        if new in files and old in files and (room := room - len(json.dumps({new: old}))) > 0:
            renamed[new] = old
    return renamed
