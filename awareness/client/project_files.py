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
    return _listed(_name_of(path, [*gone, worktree_around(path, root) or root]) for path in paths)


def names_by_spelling(paths: Iterable[Path], root: Path) -> list[str]:
    """For the paths of another machine, which must not be looked up on this one."""
    plain = (Path(os.path.normpath(each)) for each in paths if root.is_absolute())
    inside = (each.relative_to(root).parts for each in plain if each.is_relative_to(root))
    return _listed("/".join(parts) for parts in inside if ".git" not in map(str.lower, parts))


def _name_of(path: Path, tops: Sequence[Path]) -> str:
    return next(filter(None, (relative(top, path) for top in tops)), "")


def _listed(names: Iterable[str]) -> list[str]:
    distinct = dict.fromkeys(map(_out_of_worktree, names))
    return [x for x in distinct if x.isprintable() and 0 < len(x) <= limits.PATH_CHARS]


def _out_of_worktree(name: str) -> str:
    if name.startswith(_OWN_WORKTREES):
        return name.removeprefix(_OWN_WORKTREES).partition("/")[2]
    return name
