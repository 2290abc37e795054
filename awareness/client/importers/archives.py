"""This server's own export. Nothing in it is ever written to disk."""

import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from awareness.archive import layout
from awareness.client.importers import archived_rows
from awareness.client.importers.reading import json_object, lines_in_pieces
from awareness.client.importers.records import Problem, Read
from awareness.client.loose import folded
from awareness.runtime.errors import CommandError

KIND = "Export"
MOST_BYTES = 32 * 2**30
# An export has a file for each month, of up to 8,000 years.
MOST_FILES = 100_000
# What zipfile raises. The last is for encryption, and for features that it lacks.
DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError)
_MANIFEST_BYTES = 2**20
# Deflate can do no better than this, so an archive that claims more is forged.
_MOST_SHRINKAGE = 1032


def is_unpacked(folder: Path) -> bool:
    """Some browsers unpack what they download. Its Markdown would only repeat its rows."""
    try:
        return _manifest(folder).get("format") == layout.FORMAT
    except (ValueError, OSError):
        return False


def files(path: Path) -> Iterator[tuple[int, Callable[[], Read]]]:
    """Each file's size, and how to read it. The archive is refused whole, before any is read."""
    try:
        sizes, manifest = _sizes(path), _manifest(path)
    except KeyError:
        cause = f"it has no {layout.MANIFEST}. If it holds other files, unpack it first"
        raise CommandError(f"{path} is not a whole export: {cause}.") from None
    except (*DAMAGE, ValueError, OSError) as error:
        raise CommandError(f"{path} is not a whole export: {error}") from None
    if manifest.get("format") != layout.FORMAT:
        raise CommandError(f"{path} is not an export of this server.")
    if manifest.get("version") not in range(1, layout.VERSION + 1):
        raise CommandError(f"{path} is from a newer release. Upgrade `awareness`, and the server.")
    for kind, name in layout.FILES.items():
        if name in sizes:
            yield sizes[name], partial(_rows, path, name, kind)
        elif folded(manifest.get("counts")).get(kind):
            missing = Problem(f"{path}/{name}", "the manifest counts rows in it, but it is missing")
            yield 0, partial(iter, [missing])


def _sizes(path: Path) -> dict[str, int]:
    if path.is_dir():
        return {x: (path / x).stat().st_size for x in layout.FILES.values() if (path / x).is_file()}
    with ZipFile(path) as archive:
        _require_harmless(path, entries := archive.infolist())
    return {each.filename: each.file_size for each in entries}


def _manifest(path: Path) -> dict[str, Any]:
    with _opened(path, layout.MANIFEST) as file:
        return json_object(file.read(_MANIFEST_BYTES).decode("utf-8-sig"), 0)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[IO[bytes]]:
    if path.is_dir():
        with (path / name).open("rb") as file:
            yield file
    else:
        with ZipFile(path) as archive, archive.open(name) as member:
            yield member


def _require_harmless(path: Path, entries: list[ZipInfo]) -> None:
    for entry in entries:
        # Read as on Windows, where the most names are unsafe.
        name = PureWindowsPath(entry.filename)
        if name.anchor or ".." in name.parts or stat.S_ISLNK(entry.external_attr >> 16):
            raise CommandError(f"{path} is refused: it has the unsafe path {entry.filename!r}.")
        # zipfile unpacks the other methods with no bound, whatever size the entry claims.
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise CommandError(f"{path} is refused: pack it again with Deflate, the usual method.")
    size = sum(each.file_size for each in entries)
    swollen = size > _MOST_SHRINKAGE * path.stat().st_size
    if size > MOST_BYTES or swollen or len(entries) > MOST_FILES:
        raise CommandError(
            f"{path} is refused as too large: {len(entries):,} files of {size:,} bytes."
        )


def _rows(path: Path, name: str, kind: str) -> Read:
    with _opened(path, name) as file:
        for number, pieces in enumerate(lines_in_pieces(file), 1):
            where = f"{path}/{name}:{number}"
            try:
                yield from archived_rows.records(kind, pieces, where)
            except ValueError as error:
                yield Problem(where, str(error))
