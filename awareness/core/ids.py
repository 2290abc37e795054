"""Identifiers, random secrets and digests."""

import hashlib
import json
import secrets
from uuid import UUID

from uuid_utils.compat import uuid7


def new_id() -> UUID:
    """Ids rise with time, so they keep a batch in order and fill indexes from one end."""
    return uuid7()


def parse_id(value: object) -> UUID:
    """Ids are opaque to clients, so a malformed one becomes an id that no row has."""
    try:
        return UUID(str(value))
    except ValueError:
        return UUID(int=0)


def new_secret() -> str:
    return secrets.token_hex(32)


def digest(*parts: object) -> str:
    """SHA-256 of the parts. Random secrets need no slow hash, and no tie to SECRET_KEY."""
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()


def digest_id(*parts: object) -> UUID:
    """The first half of their digest, for a column of ids."""
    return UUID(digest(*parts)[:32])
