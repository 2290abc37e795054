"""Where a person's browser may be sent with a code."""

import re
from urllib.parse import urlsplit

from oauthlib.uri_validate import is_absolute_uri

from awareness.accounts.oauth.resources import LOOPBACK

MOST_CHARS = 1000

# A browser or the system acts on these. Any other scheme is taken to be an app's own.
_NOT_OF_AN_APP = re.compile(
    r"""about | blob | data | file(system)? | jar | (java|vb)script | view-source
      | [st]?ftps? | intent | mailto | sms | smb | tel | wss? | ms-.* | search-ms
      | (google)?chrome.* | firefox.* | microsoft-edge.* | x-safari-.*""",
    re.VERBOSE,
)


def is_safe(uri: str) -> bool:
    """HTTPS, HTTP on the person's own machine, or a native app's scheme (RFC 8252)."""
    if len(uri) > MOST_CHARS or uri.split() != [uri] or not is_absolute_uri(uri):
        return False
    try:
        parts = urlsplit(uri)
        if "@" in parts.netloc or "%" in parts.netloc or parts.port == 0:
            return False
    except ValueError:
        return False
    if parts.scheme == "https":
        return bool(parts.hostname)
    if parts.scheme == "http":
        return parts.hostname in LOOPBACK
    return not _NOT_OF_AN_APP.fullmatch(parts.scheme)


def destination(uri: str) -> str:
    """The part of a safe address that says who gets the code: a host, or an app's scheme."""
    parts = urlsplit(uri)
    if parts.scheme in ("http", "https"):
        return str(parts.hostname)
    return f"{parts.scheme}://{parts.netloc}"


def is_on_own_machine(uri: str) -> bool:
    return urlsplit(uri).scheme != "https" or destination(uri) in LOOPBACK
