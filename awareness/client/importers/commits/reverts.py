"""Tell which commits have been reverted, in one pass from the newest to the oldest."""

import re
from dataclasses import dataclass

from awareness.client.git.commands import Git
from awareness.client.git.log import Commit

_BY_HASH = re.compile(r"\breverts\s+commit\s+([0-9a-f]{7,64})\b", re.IGNORECASE)
_BY_SUBJECT = re.compile(r'(?:revert:? "(.+)"|revert: (.+?))(?: \(#\d+\))?', re.IGNORECASE)


@dataclass(frozen=True)
class Revert:
    hash: str
    is_merged: bool


class Reverts:
    def __init__(self, git: Git) -> None:
        self._git = git
        # Reverts whose commits are still to come.
        self._of_hash: dict[str, Revert] = {}
        self._of_subject: dict[str, Revert] = {}
        # Reverts that were reverted in their turn.
        self.undone: set[str] = set()
        # Of commits that this clone does not have.
        self.of_unknown: dict[str, str] = {}

    def reverter_of(self, commit: Commit, *, is_merged: bool) -> str:
        """Give it each commit, in order. A revert on a branch leaves merged work standing."""
        revert = self._of_hash.pop(commit.hash, None) or self._of_subject.pop(commit.subject, None)
        if revert and (revert.is_merged or not is_merged):
            self.undone.add(commit.hash)
            if len(commit.parents) > 1:
                brought = self._git("rev-list", *commit.parents[1:], f"^{commit.parents[0]}")
                self._of_hash |= dict.fromkeys(brought.split(), revert)
            return revert.hash
        self._note(commit, Revert(commit.hash, is_merged))
        return ""

    def _note(self, commit: Commit, revert: Revert) -> None:
        named = _BY_HASH.findall(commit.message)[:100]
        if not (named or _BY_SUBJECT.fullmatch(commit.subject)):
            return
        # A hash in a message goes stale when both commits are rebased.
        whole = (self._git.commit_named(each) for each in named)
        ours = [x for x in whole if x and self._git.is_ancestor(x, commit.hash)]
        self._of_hash |= dict.fromkeys(ours, revert)
        if not ours and (quoted := _BY_SUBJECT.fullmatch(commit.subject)):
            self._of_subject[quoted[1] or quoted[2]] = revert
        if not ours and revert.is_merged:
            self.of_unknown |= dict.fromkeys(named, commit.hash)
