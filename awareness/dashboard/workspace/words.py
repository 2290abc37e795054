"""What these pages say when a name was not stored as it was typed."""

from awareness.core.redaction import Redactor
from awareness.dashboard.replies import Done
from awareness.dashboard.visits import REDACTED


def told(message: str, url: str, *typed: str) -> Done:
    """Names are redacted whatever a memory's settings say, so no handle has counted that."""
    if any(Redactor().text(each) != each for each in typed):
        return Done(url, f"{message} {REDACTED}", warns=True)
    return Done(url, message)
