"""Work out what a path holds."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from stat import S_ISREG
from zoneinfo import ZoneInfo

from zstandard import ZstdError

from awareness.client.hosts import WITH_HOOKS, gemini, host_named, opencode
from awareness.client.hosts.base import Host
from awareness.client.importers import archives, macrodata, transcripts
from awareness.client.importers.notes.markdown import SUFFIXES, key_of, key_within, read_note
from awareness.client.importers.reading import json_lines
from awareness.client.importers.records import Problem, Read
from awareness.client.loose import folded

NOTES = "Markdown"
_LINES = (".jsonl", ".jsonl.zst")
# Sub-agents' logs repeat what their parent was told.
_PASSED_OVER = {"node_modules", "subagents", "__pycache__", "venv", "site-packages"}
_LINES_TO_TELL_BY = 200
UNREADABLE = (OSError, ValueError, sqlite3.Error, ZstdError, *archives.DAMAGE)


@dataclass(frozen=True)
class Source:
    kind: str
    path: Path
    size: int
    reader: Callable[[], Read]

    def read(self) -> Read:
        """A file that cannot be read stops no other."""
        try:
            yield from self.reader()
        except UNREADABLE as error:
            yield Problem(
                str(self.path), getattr(error, "strerror", None) or str(error) or "it is cut short"
            )


def find_sources(path: Path, zone: str, *, is_upload: bool = False) -> list[Source]:
    """An upload is from another machine, so this one's folders and repositories play no part."""
    finder = _Finder(ZoneInfo(zone), is_upload)
    if not path.is_dir():
        return list(finder.in_file(path, path.resolve().parent, named=True))
    path = path.resolve()
    if archives.is_unpacked(path):
        return _of_export(path)
    sources, pages = [], {}
    if root := macrodata.root_of(path, follows_settings=not is_upload):
        sources = [
            Source("Macrodata", x, x.stat().st_size, y) for x, y in macrodata.files(root, zone)
        ]
        pages = macrodata.pages(root)
    taken, folder = {each.path for each in sources}, path if is_upload else folder_of_notes(path)
    for file in _walk(folder):
        if isinstance(file, OSError):
            problem = Problem(file.filename, file.strerror or "it cannot be read")
            sources.append(Source("Unknown", Path(file.filename), 0, partial(iter, [problem])))
        elif file in pages:
            sources.append(_note(file, pages[file], finder.zone))
        elif file not in taken:
            sources += finder.in_file(file, folder, named=False)
    return sources


def folder_of_notes(path: Path) -> Path:
    """The path itself, unless it only has Macrodata's settings, which point elsewhere."""
    path = path.resolve()
    root = macrodata.root_of(path) if path.is_dir() else None
    return root if root and not root.is_relative_to(path) else path


def find_notes(folder: Path, zone: str) -> list[Source]:
    files = (x for x in _walk(folder) if isinstance(x, Path) and x.suffix.lower() in SUFFIXES)
    return [_note(each, key_of(each, folder), ZoneInfo(zone)) for each in files]


def _note(path: Path, key: str, zone: ZoneInfo) -> Source:
    return Source(NOTES, path, path.stat().st_size, partial(read_note, path, key, zone))


def _walk(folder: Path) -> Iterator[Path | OSError]:
    errors: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = sorted(
            x for x in folders if not x.startswith(".") and x.lower() not in _PASSED_OVER
        )
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            try:
                if S_ISREG(path.lstat().st_mode):
                    yield path
            except OSError as error:
                yield error
    yield from errors


def _of_export(path: Path) -> list[Source]:
    return [Source(archives.KIND, path, size, reader) for size, reader in archives.files(path)]


@dataclass(frozen=True)
class _Finder:
    zone: ZoneInfo
    is_upload: bool

    def in_file(self, path: Path, root: Path, *, named: bool) -> Iterator[Source]:
        """In a folder, only files with a telling name are looked into."""
        suffix, source = path.suffix.lower(), partial(Source, path=path, size=path.stat().st_size)
        start = b""
        if named:
            with path.open("rb") as file:
                start = file.read(16)
        if start.startswith(b"PK\x03\x04"):
            yield from _of_export(path)
        elif start == b"SQLite format 3\0" or path.name.lower() == "opencode.db":
            kind, reader = self._conversations(opencode.HOST)
            yield source(kind, reader=partial(reader, path))
        elif suffix == ".json" and path.name.lower().startswith("session-"):
            kind, reader = self._conversations(gemini.HOST)
            yield source(kind, reader=partial(reader, path))
        elif suffix in SUFFIXES or (named and suffix == ".txt"):
            yield _note(real := path.resolve(), self._key(real, root), self.zone)
        elif named or (path.name.lower().endswith(_LINES) and not path.name.startswith("agent-")):
            kind, reader = self._of_lines(path)
            if kind or suffix == ".jsonl":
                yield source(kind or "Unknown", reader=partial(reader, path))

    def _key(self, path: Path, root: Path) -> str:
        if self.is_upload:
            return key_within(root.name, path.relative_to(root))
        return key_of(path, root)

    def _conversations(self, host: Host) -> tuple[str, Callable[[Path], Read]]:
        return host.title, partial(transcripts.read_conversations, host, is_upload=self.is_upload)

    def _of_lines(self, path: Path) -> tuple[str, Callable[[Path], Read]]:
        hosts = [host_named(name) for name in WITH_HOOKS]
        try:
            with transcripts.opened(path) as file:
                for read in islice(json_lines(file, "", path.stat().st_size), _LINES_TO_TELL_BY):
                    line = {} if isinstance(read, Problem) else folded(read[1])
                    if host := next((each for each in hosts if each.wrote(line)), None):
                        return self._conversations(host)
                    if "content" in line and "topic" in line:
                        return "Macrodata", macrodata.read_journal
        except UNREADABLE:
            # Reading it will say why.
            return self._conversations(hosts[0])
        return "", _unknown


def _unknown(path: Path) -> Read:
    yield Problem(str(path), "no line of it is a transcript's or a journal's, in UTF-8 or UTF-16")
