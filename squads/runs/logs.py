"""A run's log is one text, which grows at its end and loses its start."""

from memories.models import Memory
from squads.models import TaskRun

MOST_BYTES = 2**20
DROPPED = "[The start of this log was dropped. A run keeps its last 1 MiB.]\n"
# How far to either side of a join a secret is looked for.
_SEAM_CHARS = 500


def redacted(memory: Memory, text: str) -> str:
    # More than can be kept, so that a secret is seen whole where the cut falls within it.
    return memory.redact(text[-2 * MOST_BYTES :])


def append(memory: Memory, run: TaskRun, text: str) -> None:
    """The text is redacted, but a secret may have been cut in two between it and the last."""
    before, after = run.log[-_SEAM_CHARS:], text[:_SEAM_CHARS]
    seam = memory.redact(before + after) if before else after
    keep_end(run, run.log[:-_SEAM_CHARS] + seam + text[_SEAM_CHARS:])


def size_of(run: TaskRun) -> int:
    return len(run.log.encode()) + len(run.answer.encode())


def keep_end(run: TaskRun, whole: str) -> None:
    run.log = whole.encode()[len(DROPPED) - MOST_BYTES :].decode(errors="ignore")
    run.log_dropped += len(whole) - len(run.log)
