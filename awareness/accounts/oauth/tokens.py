"""What tokens look like, and what their scopes are called."""

from hashlib import sha256

from awareness.accounts.models import Access

# They start like keys, so they are redacted like keys. The rest of a key is hexadecimal.
ACCESS_PREFIX = "aw_oa"
REFRESH_PREFIX = "aw_or"

READ, WRITE = "read", "write"
SCOPES: dict[str, list[str]] = {Access.READ: [READ], Access.FULL: [READ, WRITE]}


def checksum(token: str) -> str:
    """As the toolkit stores it."""
    return sha256(token.encode()).hexdigest()
