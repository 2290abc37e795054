"""A key that opens its member's personal memory has a lesser form, which opens all but that.

The lesser form is a digest of the key, so its holder can work it out, and nobody can go back. The
server stores only the lesser form's digest, and so knows the two as one key.
"""

# No other key starts like this, since the rest of a key is hexadecimal.
PREFIX = "aw_p"


def without_personal_access(secret: str) -> str:
    """Any other key is returned as it is."""
    if not secret.startswith(PREFIX):
        return secret
    # Hooks import this module, and seldom get this far.
    from hashlib import sha256

    return "aw_" + sha256(secret.encode(errors="replace")).hexdigest()
