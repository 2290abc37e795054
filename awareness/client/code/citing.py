"""Turn what a person or a model typed into a path of the project, or a citation."""

from pathlib import Path

from awareness.client.code.lines import MOST_BYTES, Lines
from awareness.client.git.place import relative
from awareness.core.marks import Citation
from awareness.core.stories import split_lines
from awareness.runtime.errors import CommandError

# Of a note that cites code and names no category. Agents are told of it when they open the file.
CATEGORY = "decision"


def path_in(top: Path, folder: Path, typed: str) -> str:
    """As from the folder in which it was typed or, if only that exists, from the project's top."""
    named = Path(typed.replace("\\", "/"))
    is_from_top = not (folder / named).exists() and (top / named).exists()
    path = relative(top, named if is_from_top else folder / named)
    if path is None:
        raise CommandError(f"{typed} is outside the project, whose files are in {top}.")
    return path


def cite(top: Path, folder: Path, typed: str, commit: str) -> Citation:
    name, first, last = split_lines(typed)
    path = path_in(top, folder, name)
    lines = lines_of(top, path)
    if first is None or last is None:
        raise CommandError(f"{typed} names no lines. Give them as in {name}:10-20.")
    if first > last:
        raise CommandError(f"{typed} ends before it starts. Give the first line first.")
    require_lines(lines, path, first, last)
    if not lines.text(passage := range(first - 1, last)).strip():
        raise CommandError(f"{typed} has only blank lines.")
    return citation_of(path, lines, passage, commit)


def citation_of(path: str, lines: Lines, passage: range, commit: str) -> Citation:
    return {
        "path": path,
        "from": passage.start + 1,
        "to": passage.stop,
        "fingerprint": str(lines.fingerprint(passage)),
        "commit": commit,
    }


def lines_of(top: Path, path: str) -> Lines:
    if (lines := Lines.at(top, path)) is not None:
        return lines
    if (top / path).is_dir():
        raise CommandError(f"{path or top} is a folder. Name a file in it.")
    if (top / path).exists():
        raise CommandError(f"{path} cannot be read, or is over {MOST_BYTES // 2**20} MiB.")
    raise CommandError(f"{path}: there is no such file in the project.")


def require_lines(lines: Lines, path: str, first: int, last: int) -> None:
    if first < 1 or last > len(lines):
        wanted = f"Line {first} is" if first == last else f"The range {first}-{last} is"
        raise CommandError(f"{wanted} outside {path}, which has {len(lines)} lines.")
