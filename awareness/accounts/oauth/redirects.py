"""Where a person's browser may be sent with a code."""

from urllib.parse import urlsplit

from oauthlib.uri_validate import is_absolute_uri

from awareness.accounts.oauth.resources import LOOPBACK

MOST_CHARS = 1000

# The browser or the system acts on these itself. Any other scheme is taken to be an app's own.
_NOT_OF_AN_APP = {
    *("about", "blob", "data", "file", "filesystem", "jar", "javascript", "vbscript"),
    *("chrome", "ftp", "ftps", "intent", "mailto", "smb", "tel", "view-source", "ws", "wss"),
}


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
    return parts.scheme not in _NOT_OF_AN_APP


def destination(uri: str) -> str:
    """The part of a safe address that says who gets the code: its host, or an app's scheme."""
    parts = urlsplit(uri)
    return str(parts.hostname) if parts.scheme in ("http", "https") else f"{parts.scheme}:"


def is_on_own_machine(uri: str) -> bool:
    return urlsplit(uri).scheme != "https" or destination(uri) in LOOPBACK
