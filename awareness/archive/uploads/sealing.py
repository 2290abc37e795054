"""Keep what has not been redacted yet unreadable to whoever has only the database."""

import json
import os
from typing import NamedTuple

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.utils.crypto import salted_hmac

from awareness.archive.models import Upload

_NONCE_BYTES = 12


class Listed(NamedTuple):
    """A file of an upload. Its name is the sender's word, and may be anything."""

    name: str
    size: int
    # In Unix time.
    modified: float


def seal(upload: Upload, data: bytes) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + _cipher(upload).encrypt(nonce, data, None)


def unseal(upload: Upload, sealed: bytes | memoryview) -> bytes:
    """Raises InvalidTag if the server's secret key has been changed since."""
    return _cipher(upload).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)


def files_of(upload: Upload) -> list[Listed]:
    return [Listed(*each) for each in json.loads(unseal(upload, upload.listing))]


def _cipher(upload: Upload) -> AESGCM:
    return AESGCM(salted_hmac("upload", upload.id.bytes, algorithm="sha256").digest())
