"""How an agent says how it went: in a file beside its task, which needs no network and no key."""

import json
import os
from pathlib import Path
from typing import Literal, NamedTuple

from awareness.client.addresses import in_a_task
from awareness.runtime.errors import CommandError
from awareness.runtime.private_files import write_private

Word = Literal["done", "fail", "ask"]
_FILE = "verdict.json"


class Verdict(NamedTuple):
    word: Word
    text: str


def leave(verdict: Verdict) -> None:
    """From inside a task. A later one replaces an earlier one."""
    task_file = Path(os.environ.get("AWARENESS_TASK_FILE", ""))
    if not (in_a_task() and task_file.is_file()):
        raise CommandError(
            f"`task {verdict.word}` is for an agent that `awareness work` is running, and this is "
            "none. To steer a task from outside, see `awareness task --help`."
        )
    try:
        write_private(task_file.with_name(_FILE), json.dumps(verdict), sync=False)
    except OSError as error:
        raise CommandError(f"Cannot write in {task_file.parent}: {error.strerror}.") from None


def take(outbox: Path) -> Verdict | None:
    try:
        word, text = json.loads((outbox / _FILE).read_bytes())
    except (OSError, ValueError, TypeError):
        return None
    return Verdict(word, str(text))
