"""Ask the server from one checkout, and add to its answer what only the working tree knows.

Hooks import this, so git and the hashes are loaded only for an answer that needs them.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from awareness.client import addresses
from awareness.client.git.place import head_of, top_of
from awareness.client.hooks.spool import Spool
from awareness.core import marks
from awareness.core.marks import Citation
from awareness.runtime.checkouts import project_root

if TYPE_CHECKING:
    from awareness.client.code.checking import Checker

_VERDICTS_KEPT = 500
_UNMERGED_KEPT = 100


class Checkout:
    """Made anew for each request, since it reads each file and each branch once."""

    def __init__(self, top: Path, spool: Spool, seconds: float = math.inf) -> None:
        self.top, self.head = top, head_of(top)
        self._spool, self._seconds = spool, seconds
        self._file = spool.path / "branches.json"

    @classmethod
    def around(cls, folder: Path, data: Path) -> Self:
        root = addresses.connected_root(data, folder) or folder.resolve()
        return cls(top_of(folder, root), Spool(data, root))

    @classmethod
    def of_project(cls, folder: Path, spool: Spool, seconds: float) -> Self:
        """An agent may have left its project for another repository."""
        is_ours = project_root(folder) == spool.root
        return cls(top_of(folder, spool.root) if is_ours else spool.root, spool, seconds)

    @property
    def place(self) -> dict[str, str]:
        """For a write."""
        return {name: value for name, value in self.head._asdict().items() if value}

    def cite(self, folder: Path, typed: Iterable[str]) -> list[Citation]:
        from awareness.client.code.citing import cite

        return [cite(self.top, folder, each, self.head.commit) for each in typed]

    def ask(
        self,
        request: Callable[[dict[str, Any]], Any],
        branches_in: Callable[[Any], Mapping[str, str]],
    ) -> Any:
        """The server is told which branches were unmerged last time, and again if that is wrong."""
        believed = self.unmerged()
        reply = request({"keep_marks": True, "unmerged_branches": believed})
        self.judge(named := branches_in(reply))
        if set(named).intersection(set(believed) ^ set(now := self.unmerged())):
            return request({"keep_marks": True, "unmerged_branches": now})
        return reply

    def labelled(self, text: str) -> str:
        return marks.labelled(text, self.check, self.unmerged()) if marks.are_in(text) else text

    def check(self, cited: Citation) -> Citation:
        return self._checker.check(cited)

    def unmerged(self) -> list[str]:
        return [x for x in self._known["unmerged"] if x != self.head.branch]

    def judge(self, named: Mapping[str, str]) -> None:
        """Find out which are merged, given a commit of each. One that was is not checked again."""
        here, merged = self.head.branch or self.head.commit, self._known["merged"]
        keys = {x: f"{here} {x} {commit[:12]}" for x, commit in named.items() if x and x != here}
        others = [branch for branch in self._known["unmerged"] if branch not in keys]
        if not (open_ones := [branch for branch, key in keys.items() if key not in merged]):
            self._note(merged, others)
            return
        from awareness.client.code.branches import Branches

        branches = Branches(self.top)
        verdicts = {branch: branches.is_merged(branch, named[branch]) for branch in open_ones}
        self._note(
            [*merged, *(keys[branch] for branch, verdict in verdicts.items() if verdict)],
            [*others, *(branch for branch, verdict in verdicts.items() if verdict is False)],
        )

    def _note(self, merged: list[str], unmerged: list[str]) -> None:
        now = {"merged": merged[-_VERDICTS_KEPT:], "unmerged": unmerged[-_UNMERGED_KEPT:]}
        if now != self._known:
            self._known = now
            with suppress(OSError):
                self._spool.write(self._file, now, sync=False)

    @cached_property
    def _known(self) -> dict[str, list[str]]:
        return {"merged": [], "unmerged": []} | self._spool.read(self._file)

    @cached_property
    def _checker(self) -> "Checker":
        from awareness.client.code.checking import Checker

        return Checker(self.top, self._seconds)
