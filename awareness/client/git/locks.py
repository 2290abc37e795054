"""Take turns with the other workers of a repository. A killed worker's turn ends with it."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from awareness.runtime.locks import try_lock

_POLL_SECONDS = 0.01


@contextlib.contextmanager
def turn(path: Path, meanwhile: Callable[[], object] = lambda: None) -> Iterator[None]:
    """It goes ahead of a suspended worker, so it spares clashes but cannot rule them out."""
    with path.open("a+") as file:
        while not (locked := try_lock(file)) and not _is_suspended(path.read_text()):
            meanwhile()
            time.sleep(_POLL_SECONDS)
        if locked:
            file.truncate(0)
            print(os.getpid(), file=file, flush=True)
        yield


def _is_suspended(pid: str) -> bool:
    with contextlib.suppress(ValueError, psutil.Error):
        return psutil.Process(int(pid)).status() == psutil.STATUS_STOPPED
    return False
