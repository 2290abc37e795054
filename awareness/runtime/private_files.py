"""Small files that only their owner can read. Hooks import this, so it imports little."""

import json
import os
from pathlib import Path
from typing import Any

from awareness.runtime.errors import CommandError

# In the data folder: where this machine's server is, and the command line's key to it.
SERVER_FILE = "server.json"


def write_private(path: Path, text: str, *, replace: bool = True, sync: bool = True) -> None:
    """Nobody sees it half-written. Without `sync`, a power cut may leave it empty."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{os.urandom(8).hex()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(text.encode())
            file.flush()
            if sync:
                os.fsync(file.fileno())
        if replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)


def read_object(path: Path) -> dict[str, Any]:
    """A file of the data folder that holds a JSON object. A missing one is empty."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise unusable(path.parent, error) from None
    except (ValueError, TypeError):
        raise CommandError(f"{path} is damaged. Delete it and try again.") from None


def unusable(folder: Path, error: OSError) -> CommandError:
    return CommandError(
        f"Cannot use the data folder {folder}: {error.strerror}. "
        "Set AWARENESS_DATA_DIR to a folder that you can write to."
    )
