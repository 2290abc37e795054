"""What a client of OAuth sends and reads, for use with or without Django."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

CALLBACK = "http://127.0.0.1:4000/callback"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:43]


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def encoded(fields):
    """None leaves a field out, and a list repeats it."""
    return urlencode({name: x for name, x in fields.items() if x is not None}, doseq=True)
