"""Name the files that an agent touches as their project does. Hooks import this."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from awareness.client.git.place import relative
from awareness.core import limits
from awareness.runtime.checkouts import is_checkout, project_root

# Claude Code makes its worktrees here, and has often removed them by the time of an import.
_OWN_WORKTREES = ".claude/worktrees/"


def worktree_around(path: str | Path, root: Path) -> Path | None:
    """This project's, so not a submodule or any other repository."""
    with suppress(OSError, ValueError):
        real = Path(os.path.realpath(path))
        checkouts = filter(is_checkout, (real, *real.parents))
        return next((each for each in checkouts if project_root(each) == root), None)
    return None


def names_of(paths: Iterable[Path], root: Path, worktrees: Sequence[Path] = ()) -> list[str]:
    """Of those inside the project. `worktrees` are known to have been its own, and may be gone."""
    gone = [each for each in worktrees if not each.exists()]
    names = (_name_of(path, [*gone, worktree_around(path, root) or root]) for path in paths)
    return [x for x in dict.fromkeys(names) if x.isprintable() and 0 < len(x) <= limits.PATH_CHARS]


def _name_of(path: Path, tops: Sequence[Path]) -> str:
    name = next(filter(None, (relative(top, path) for top in tops)), "")
    if name.startswith(_OWN_WORKTREES):
        return name.removeprefix(_OWN_WORKTREES).partition("/")[2]
    return name
