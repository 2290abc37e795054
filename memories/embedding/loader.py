"""This process's one embedder. While there is none, the service runs on keywords."""

import logging
import threading
import time

from django.conf import settings

from awareness.core.text import one_line
from memories.embedding.base import Embedder

logger = logging.getLogger(__name__)

RETRY_SECONDS = 10

_embedder: Embedder | None = None
_attempting = threading.Lock()
_next_attempt = 0.0
_complaint = ""
# The commit of the model on the hub. Until it is known, the newest is taken.
_revision: str | None = None


def current() -> Embedder | None:
    """Never waits for the network: what needs it is done in the background."""
    due = _embedder is None and time.monotonic() >= _next_attempt
    if due and _attempting.acquire(blocking=False):
        on_disk = not (_next_attempt or settings.EMBEDDING_URL)
        if on_disk and _load(download=False):
            _attempting.release()
        else:
            threading.Thread(target=_attempt_in_background, daemon=True).start()
    return _embedder


def follow(name: str, revision: str) -> bool:
    """Change to the active revision, if the hub gave this process another. Returns whether so."""
    global _embedder, _revision
    ours = _embedder.revision if _embedder else ""
    free = name == settings.EMBEDDING_MODEL and not settings.EMBEDDING_REVISION
    if differs := bool(free and ours and revision and ours != revision):
        _embedder, _revision = None, revision
    return differs


def warm_up() -> None:
    """Load the model before the first request. An endpoint gets a short while to answer."""
    if current() is None and settings.EMBEDDING_URL and _attempting.acquire(timeout=3):
        _attempting.release()


def ensure_downloaded() -> None:
    """Fetch the model's files unless they are here already. Raises if that fails."""
    try:
        _find_files(download=False)
    except OSError:
        _find_files(download=True)


def open_embedder() -> Embedder:
    # Imported late: beat and the command line have no use for either.
    if settings.EMBEDDING_URL:
        from memories.embedding.endpoint import EndpointEmbedder

        return EndpointEmbedder()
    from memories.embedding.onnx import OnnxEmbedder

    return OnnxEmbedder(_wanted_revision())


def _find_files(*, download: bool) -> None:
    if not settings.EMBEDDING_URL:
        from memories.embedding.onnx import locate

        locate(_wanted_revision(), download=download)


def _wanted_revision() -> str | None:
    return settings.EMBEDDING_REVISION or _revision


def _attempt_in_background() -> None:
    global _next_attempt
    # The hub is asked only about files that are missing, or that do not open.
    if settings.EMBEDDING_URL or not _load(download=False):
        _load(download=True)
    _next_attempt = time.monotonic() + RETRY_SECONDS
    _attempting.release()


def _load(*, download: bool) -> bool:
    global _embedder, _complaint
    try:
        if download:
            _find_files(download=True)
        _embedder = open_embedder()
    except Exception as error:
        complaint = one_line(error)[:200] or type(error).__name__
        if download and complaint != _complaint:
            message = "The model %s is not loaded, so search uses keywords until it is: %s"
            logger.warning(message, settings.EMBEDDING_MODEL, complaint)
            _complaint = complaint
    return _embedder is not None
