"""The process that `up --detach` and the hooks start.

Its arguments are the program's path, the descriptor of the server's lock and, if somebody waits
for the greeting, that of a pipe.
"""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path

from awareness.cli.up import run
from awareness.core.errors import Refusal
from awareness.runtime import detached
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder
from awareness.runtime.server_lock import ServerLock


@contextmanager
def _printing_to(pipe: int) -> Iterator[None]:
    """The greeting holds keys, so it goes to the waiting terminal and never to the log."""
    with redirect_stdout(io.StringIO()) as text:
        yield
    with os.fdopen(pipe, "wb") as output:
        output.write(text.getvalue().encode())


def _main(lock: int, pipe: int | None = None) -> None:
    data = DataFolder.from_environment()
    if not (plan := detached.saved_plan(data)):
        return
    project = Path(plan.working_folder) if plan.local else None
    if project and not project.is_dir():
        raise CommandError(f"{project}, the folder of --local, is gone.")
    audience = None if pipe is None else partial(_printing_to, pipe)
    run(ServerLock(data, lock), plan.host, plan.port, project, audience=audience, background=True)


if __name__ == "__main__":
    # The greeting names the program as the user ran it.
    del sys.argv[0]
    try:
        _main(*map(int, sys.argv[1:]))
    except (CommandError, Refusal) as error:
        sys.exit(str(error))
