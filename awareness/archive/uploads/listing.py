"""The list of an upload's files."""

import json
from typing import NamedTuple

from awareness.archive.models import Upload
from awareness.core.encryption import decrypt_bytes


class Listed(NamedTuple):
    """A file of an upload. Its name is the sender's word, and may be anything."""

    name: str
    size: int
    # In Unix time.
    modified: float


def files_of(upload: Upload) -> list[Listed]:
    return [Listed(*each) for each in json.loads(decrypt_bytes(upload.listing))]
