"""The settings of one run, laid over the user's own."""

from pathlib import Path
from typing import Any

from awareness.client.install.documents import document_of, read_text
from awareness.runtime.errors import CommandError
from awareness.runtime.private_files import write_private


def read(source: Path, text: str | None = None) -> dict[str, Any]:
    """Those in a file, which need not exist. With a `text`, the source is only a name."""
    try:
        return document_of(source, text or read_text(source) or "").value
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CommandError(f"Cannot read the settings in {source}: {cause}.") from None


def merged(under: Any, over: Any) -> Any:
    """The keys of `over` come last, for a host in which the last rule wins."""
    if isinstance(under, dict) and isinstance(over, dict):
        kept = {key: value for key, value in under.items() if key not in over}
        return kept | {key: merged(under.get(key), value) for key, value in over.items()}
    return [*under, *over] if isinstance(under, list) and isinstance(over, list) else over


def written(file: Path, text: str) -> Path:
    write_private(file, text)
    return file
