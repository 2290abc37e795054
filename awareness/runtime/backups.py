"""The backup file: a ZIP of the database's SQL, and of what the data folder adds to it."""

import io
import json
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import psycopg

from awareness.core.text import one_line
from awareness.runtime import databases, dumps
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import KEPT_FILES, DataFolder

FORMAT = "awareness-backup"
VERSION = 1
AUTOMATIC_KEPT = 3
_MANIFEST = "manifest.json"
_DATABASE = "database.sql"
_AUTOMATIC = "before-migration"
# What zipfile and json raise for bytes that are not what was written.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError, OSError)


@dataclass(frozen=True)
class Backup:
    archive: ZipFile
    created_at: str
    migrations: list[str]
    files: dict[str, str]

    def sql(self) -> Iterator[bytes]:
        with self.archive.open(_DATABASE) as member:
            yield from io.BufferedReader(member)  # type: ignore[type-var]


def timestamp() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}"


def write(path: Path, data: DataFolder, database: databases.Parameters) -> None:
    try:
        with _new_file(path) as draft, ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=4) as zipped:
            manifest = {
                "format": FORMAT,
                "version": VERSION,
                "release": version("awareness-server"),
                "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
            }
            with zipped.open(_DATABASE, "w", force_zip64=True) as member:
                migrations = dumps.dump(database, member)
            files = [name for name in KEPT_FILES if (data.path / name).exists()]
            for name in files:
                zipped.writestr(f"files/{name}", (data.path / name).read_bytes())
            manifest |= {"files": files, "migrations": migrations}
            zipped.writestr(_MANIFEST, json.dumps(manifest, indent=2))
    except OSError as error:
        raise CommandError(f"Could not write {path}: {error.strerror}.") from None
    except psycopg.Error as error:
        raise CommandError(f"Could not read the database: {one_line(error)}") from None


def write_automatic(data: DataFolder, database: databases.Parameters, schema: str) -> Path:
    """Keep the newest backup of each of the last few schemas. One writer at a time.

    Counting files instead, a migration that fails at each restart would push out the backup
    from before the upgrade.
    """
    path = data.backups / f"{_AUTOMATIC}-{timestamp()}-{schema}.zip"
    try:
        data.backups.mkdir(mode=0o700, exist_ok=True)
        for abandoned in data.backups.glob(f".{_AUTOMATIC}-*.part"):
            abandoned.unlink()
        earlier = sorted(data.backups.glob(f"{_AUTOMATIC}-*.zip"))
        write(path, data, database)
        others = [each for each in earlier if not each.stem.endswith(f"-{schema}")]
        for each in set(earlier) - set(others[1 - AUTOMATIC_KEPT :]):
            each.unlink()
    except OSError as error:
        raise CommandError(f"Could not write to {data.backups}: {error.strerror}.") from None
    return path


@contextmanager
def opened(path: Path) -> Iterator[Backup]:
    """Every checksum is verified before anything is restored."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        try:
            backup = _read(ZipFile(file), path)
        except _DAMAGE:
            raise CommandError(f"{path} is damaged, or is not a backup.") from None
        yield backup


def _read(archive: ZipFile, path: Path) -> Backup:
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] != FORMAT:
        raise CommandError(f"{path} is not a backup. An export goes to `awareness import`.")
    if manifest["version"] > VERSION:
        raise CommandError(f"{path} is from a newer version. Upgrade this install first.")
    if archive.testzip() or not archive.getinfo(_DATABASE).file_size:
        raise BadZipFile
    # Names from the file never become paths.
    names = [name for name in KEPT_FILES if name in manifest["files"]]
    return Backup(
        archive,
        created_at=str(manifest["created_at"]),
        migrations=[str(name) for name in manifest["migrations"]],
        files={name: archive.read(f"files/{name}").decode() for name in names},
    )


@contextmanager
def _new_file(path: Path) -> Iterator[Path]:
    """A private draft, which gets the name only when it is whole and on the disk."""
    taken = CommandError(f"{path} is there already. Name another file.")
    if os.path.lexists(path):
        raise taken
    descriptor, name = tempfile.mkstemp(".part", f".{path.name}.", path.parent)
    draft = Path(name)
    try:
        yield draft
        os.fsync(descriptor)
        try:
            path.hardlink_to(draft)
        except OSError:
            # Either the name was taken meanwhile, or this file system has no links.
            if os.path.lexists(path):
                raise taken from None
            draft.rename(path)
    finally:
        os.close(descriptor)
        draft.unlink(missing_ok=True)
