"""This process's one embedder. While there is none, the service runs on keywords."""

import logging
import threading
import time

from django.conf import settings

from memories.embedding.base import Embedder

logger = logging.getLogger(__name__)

RETRY_SECONDS = 10

_embedder: Embedder | None = None
_attempting = threading.Lock()
_next_attempt = 0.0
_complaint = ""


def model_label() -> str:
    return str(settings.EMBEDDING_MODEL)


def current() -> Embedder | None:
    """Return the embedder if it can be had from disk. Never waits for the network."""
    global _embedder
    due = _embedder is None and time.monotonic() >= _next_attempt
    if due and _attempting.acquire(blocking=False):
        try:
            _embedder = _open()
        except Exception as error:
            _complain(error)
            threading.Thread(target=_download_for_next_attempt, daemon=True).start()
        else:
            _attempting.release()
    return _embedder


def ensure_downloaded() -> None:
    """Fetch the model's files unless they are here already. Raises if that fails."""
    from memories.embedding.onnx import locate

    try:
        locate(settings.EMBEDDING_MODEL, download=False)
    except OSError:
        locate(settings.EMBEDDING_MODEL, download=True)


def _open() -> Embedder:
    # Imported late: beat and the command line have no use for ONNX Runtime.
    from memories.embedding.onnx import OnnxEmbedder

    return OnnxEmbedder(settings.EMBEDDING_MODEL)


def _download_for_next_attempt() -> None:
    global _next_attempt
    try:
        ensure_downloaded()
    except Exception as error:
        logger.info("The embedding model could not be downloaded: %s", error)
    finally:
        _next_attempt = time.monotonic() + RETRY_SECONDS
        _attempting.release()


def _complain(error: Exception) -> None:
    global _complaint
    complaint = type(error).__name__
    if complaint != _complaint:
        logger.warning(
            "The model %s is not loaded (%s). Searching by keywords until it is.",
            settings.EMBEDDING_MODEL,
            complaint,
        )
    _complaint = complaint
