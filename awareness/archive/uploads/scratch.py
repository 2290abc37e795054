"""Lay an upload's files out on the worker's disk, for just as long as they are being read."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from awareness.archive.models import Upload
from awareness.archive.uploads import queue
from awareness.archive.uploads.listing import Listed, files_of
from awareness.core.encryption import MissingKey, decrypt_bytes
from awareness.core.errors import Conflict, TemporaryFolderFull

_PREFIX = "awareness-import-"
# Loose notes have this folder's name in their keys.
_TOP = "uploads"
_MOST_FOLDERS, _NAME_BYTES, _PATH_BYTES = 40, 255, 800
# Readers take no smaller number for a time, and some tools date their files to 1970.
_EARLIEST = 10**8
_LOST = "The server no longer has its files."

# Of files, by their names: why each was left out.
LeftOut = list[tuple[str, str]]


@contextmanager
def laid_out(upload: Upload, on_part: Callable[[], None]) -> Iterator[tuple[Path, LeftOut]]:
    """Some readers look in the folder above a file's, so that is ours too, and has nothing else."""
    with ExitStack() as stack:
        try:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX)))
            stack.enter_context(_held(scratch, fcntl.LOCK_EX))
            (top := scratch.resolve() / _TOP).mkdir()
            left_out = _write(upload, top, _Stream(upload, on_part))
        except MissingKey:
            raise Conflict(_LOST) from None
        except OSError as error:
            raise TemporaryFolderFull from error
        yield top, left_out


def clear_deserted() -> None:
    """What a worker left when it was killed. A folder is locked before it gets any content."""
    for scratch in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _held(scratch, fcntl.LOCK_EX | fcntl.LOCK_NB):
            if (scratch / _TOP).exists():
                shutil.rmtree(scratch)


@contextmanager
def _held(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


class _Stream:
    """It holds one part at a time."""

    def __init__(self, upload: Upload, on_part: Callable[[], None]) -> None:
        self._upload, self._on_part = upload, on_part
        self._rest, self._next = memoryview(b""), 0

    def take(self, size: int) -> Iterator[memoryview]:
        while size:
            self._rest = self._rest or self._next_part()
            piece, self._rest = self._rest[:size], self._rest[size:]
            size -= len(piece)
            yield piece

    def _next_part(self) -> memoryview:
        self._on_part()
        parts = queue.parts_of(self._upload).filter(start=self._next)
        if (sealed := parts.values_list("sealed", flat=True).first()) is None:
            raise Conflict(_LOST)
        data = decrypt_bytes(sealed)
        self._next += len(data)
        return memoryview(data)


def _write(upload: Upload, top: Path, stream: _Stream) -> LeftOut:
    left_out, unreadable = [], set(upload.unreadable)
    for number, file in enumerate(files_of(upload)):
        pieces = stream.take(file.size)
        if number in unreadable:
            cause = "the browser could not read it, or it changed after it was chosen"
        elif not _is_plain(file.name):
            cause = "its name is too long, or is not a path within what was chosen"
        else:
            cause = _store(upload, top / file.name, file, pieces)
        if cause:
            left_out.append((file.name, cause))
            for _ in pieces:
                pass
    return left_out


def _is_plain(name: str) -> bool:
    parts = name.encode().split(b"/")
    is_short = len(parts) <= _MOST_FOLDERS and len(name.encode()) <= _PATH_BYTES
    return is_short and all(x not in (b"", b".", b"..") and len(x) <= _NAME_BYTES for x in parts)


def _store(upload: Upload, path: Path, file: Listed, pieces: Iterator[memoryview]) -> str:
    """Returns why not, if it could not."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as stored:
            stored.writelines(pieces)
    except (FileExistsError, NotADirectoryError):
        return "another file of this upload has its name"
    # A time to come would make every later edit of a note look like an older copy.
    saved_at = min(max(file.modified, _EARLIEST), upload.created_at.timestamp())
    os.utime(path, (saved_at, saved_at))
    return ""
