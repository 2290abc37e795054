"""The files that a transcript shows to have been changed, by its agent or by a sub-agent."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from awareness.client.hosts.base import Piece, Role, Work
from awareness.client.importers.dates import moment
from awareness.client.importers.records import Problem
from awareness.client.loose import string
from awareness.client.project_files import names_by_spelling, names_of
from awareness.runtime.checkouts import project_root

Pieces = Iterable[Piece | Work | Problem]
# For a session and a time, what its sub-agents did. They may have done it earlier.
Delegated = Callable[[str, str], Pieces]


def with_delegated(pieces: Pieces, delegated: Delegated) -> Pieces:
    """By its time, since a sub-agent may work in the background, or be taken up again later."""
    session, waiting = None, deque[tuple[str, Work]]()
    for piece in pieces:
        if isinstance(piece, Piece) and piece.text:
            if session is None and piece.role == Role.USER and (began := _time(piece.time)):
                session = piece.session
                waiting.extend(_edits_since(began, delegated(session, began)))
            time = _time(piece.time) if waiting else ""
            while waiting and waiting[0][0] <= time:
                yield waiting.popleft()[1]
        yield piece
    yield from (work for _, work in waiting)


def named(
    pieces: Pieces, root: Path | None, worktrees: Sequence[Path], *, is_upload: bool = False
) -> Pieces:
    """With the project's names for the files. Without a root, that is where the prompts were."""
    folder, began, seen = "", "", set[object]()
    for piece in pieces:
        if isinstance(piece, Piece) and piece.role == Role.USER:
            folder = string(piece.metadata.get("project")) or folder
            # The folder may be gone or on another machine, and the agent may have gone deeper.
            began = began if began and f"{folder}/".startswith(f"{began}/") else folder
        if isinstance(piece, Work) and piece.files:
            # A transcript may repeat its earlier lines.
            files = () if piece.call and piece.call in seen else piece.files
            seen.add(piece.call)
            if is_upload:
                names = names_by_spelling((Path(folder, each) for each in files), Path(began))
            else:
                names = _names(files, folder, root or _root_of(began), worktrees)
            yield piece._replace(files=names)
        else:
            yield piece


def _names(
    files: Sequence[str], folder: str, root: Path | None, worktrees: Sequence[Path]
) -> list[str]:
    if root is None:
        return []
    paths = (Path(folder or root, each) for each in files)
    return names_of(filter(Path.is_absolute, paths), root, worktrees)


def _root_of(folder: str) -> Path | None:
    with suppress(OSError, ValueError):
        return project_root(Path(folder)) if Path(folder).is_absolute() else None
    return None


def _edits_since(since: str, pieces: Pieces) -> Iterator[tuple[str, Work]]:
    edits = (each for each in pieces if isinstance(each, Work) and each.files)
    timed = [(_time(each.time), Work(each.files, call=each.call)) for each in edits]
    return (each for each in sorted(timed, key=lambda x: x[0]) if each[0] >= since)


def _time(value: object) -> str:
    try:
        return moment(value)
    except ValueError:
        return ""
