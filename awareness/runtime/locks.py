"""Lock a file without waiting. The lock ends when the file is closed, or its process dies."""

import fcntl
from typing import IO


def try_lock(file: IO[str] | int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
