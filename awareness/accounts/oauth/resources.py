"""The addresses that a token can be for (RFC 8707). A token for /mcp also opens /mcp/lean."""

import httpx
from django.conf import settings

FULL, LEAN = "/mcp", "/mcp/lean"
METADATA_PATH = "/.well-known/oauth-protected-resource"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def issuer() -> str:
    """The public address in the form that clients compare: in lower case, with no default port."""
    return str(httpx.URL(settings.PUBLIC_URL))


def origin_for(host: str) -> str:
    """Clients insist on the spelling that their user typed, where it is one of this server's."""
    return next((x for x in _origins() if x.endswith(f"//{host.lower()}")), issuer())


def canonical(resource: str) -> str | None:
    """The form in which it is stored, or None for the address of anything else."""
    paths = {"": FULL, FULL: FULL, LEAN: LEAN}
    known = {origin + path: issuer() + paths[path] for origin in _origins() for path in paths}
    try:
        return known.get(str(httpx.URL(resource)).rstrip("/"))
    except (httpx.InvalidURL, UnicodeError):
        return None


def _origins() -> list[str]:
    public = httpx.URL(settings.PUBLIC_URL)
    if public.host in LOOPBACK:
        return [str(public.copy_with(host=each)) for each in LOOPBACK]
    return [str(public)]
