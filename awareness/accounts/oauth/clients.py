"""How a client becomes known: it registers (RFC 7591), or its id is a document's address."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.utils import timezone
from oauth2_provider.models import Application
from oauthlib.oauth2.rfc6749.errors import CustomOAuth2Error

from awareness.accounts.labels import unverified_label
from awareness.accounts.oauth import redirects
from awareness.core import outbound, rate_limits
from awareness.core.cleaning import parse_json
from awareness.core.errors import Invalid
from awareness.core.ids import digest, new_secret
from awareness.core.limits import LABEL_CHARS

GRANT_TYPES = ["authorization_code", "refresh_token"]
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]

MOST_METADATA_BYTES = 16 * 1024
_MOST_REDIRECTS = 10
_MOST_NAME_CHARS = 100
_REGISTRATIONS_PER_ADDRESS = 60
_FETCHES_PER_USER = 20
_WINDOW_SECONDS = 600
_DOCUMENT_LIFE = timedelta(minutes=5)


def register(address: str, source: bytes) -> dict[str, Any]:
    """Returns what was registered, which leaves out whatever this server has no use for."""
    # RedisDown is left to rise: without a limiter, anyone could fill the table.
    _spend(f"oauth-clients:{address}", _REGISTRATIONS_PER_ADDRESS, "registrations")
    metadata = _parsed(source)
    method = metadata.get("token_endpoint_auth_method") or "client_secret_basic"
    if method not in AUTH_METHODS:
        raise _bad(f"token_endpoint_auth_method: use one of {', '.join(AUTH_METHODS)}.")
    secret = "" if method == "none" else new_secret()
    client = Application.objects.create(
        registration_source=Application.RegistrationSource.DCR, **_fields(metadata, secret)
    )
    return {
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created.timestamp()),
        **({"client_secret": secret, "client_secret_expires_at": 0} if secret else {}),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris.split(),
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    }


def is_document(client_id: str) -> bool:
    return client_id.startswith("https://")


def read_document(url: str, user_id: UUID) -> None:
    """Only someone who is signed in can make the server fetch one."""
    if not settings.OAUTH_CLIENT_DOCUMENTS:
        raise Invalid("This server does not read clients' metadata documents. Let it register.")
    if len(url) > LABEL_CHARS or not redirects.is_safe(url) or not _has_plain_path(url):
        raise Invalid("The app's id is not the address of a metadata document.")
    if Application.objects.filter(client_id=url, cimd_expires_at__gt=timezone.now()).exists():
        return
    _spend(f"oauth-documents:{user_id}", _FETCHES_PER_USER, "apps to look up")
    try:
        fields = _fields(_fetched(url), secret="")
    except (outbound.Failure, CustomOAuth2Error) as failure:
        why = getattr(failure, "description", failure)
        raise Invalid(f"The app's metadata document cannot be used. {why}") from None
    fields["registration_source"] = Application.RegistrationSource.CIMD
    fields["cimd_expires_at"] = timezone.now() + _DOCUMENT_LIFE
    Application.objects.update_or_create(client_id=url, defaults=fields)


def _has_plain_path(url: str) -> bool:
    path = urlsplit(url).path
    return bool(path.strip("/")) and {".", ".."}.isdisjoint(path.split("/"))


def _fetched(url: str) -> Mapping[str, Any]:
    accept = {"Accept": "application/json"}
    reply = asyncio.run(
        outbound.request("GET", url, seconds=5, headers=accept, most_bytes=MOST_METADATA_BYTES)
    )
    if reply.status != 200:
        raise _bad(f"Its address answered with status {reply.status}.")
    metadata = _parsed(reply.body)
    if metadata.get("client_id") != url:
        raise _bad("client_id: must be the document's own address.")
    if metadata.get("token_endpoint_auth_method", "none") != "none":
        raise _bad("token_endpoint_auth_method: must be none.")
    return metadata


def _parsed(source: bytes) -> Mapping[str, Any]:
    if len(source) > MOST_METADATA_BYTES:
        raise _bad(f"The metadata is longer than {MOST_METADATA_BYTES} bytes.")
    try:
        metadata = parse_json(source)
    except Invalid:
        metadata = None
    if not isinstance(metadata, dict):
        raise _bad("The metadata must be a JSON object.")
    return metadata


def _fields(metadata: Mapping[str, Any], secret: str) -> dict[str, Any]:
    uris, name = metadata.get("redirect_uris"), metadata.get("client_name") or ""
    grant_types = metadata.get("grant_types") or GRANT_TYPES
    if not (isinstance(grant_types, list) and "authorization_code" in grant_types):
        raise _bad("grant_types: must include authorization_code.")
    if not isinstance(name, str):
        raise _bad("client_name: must be a string.")
    if not (isinstance(uris, list) and 0 < len(uris) <= _MOST_REDIRECTS):
        raise _bad(f"redirect_uris: list 1 to {_MOST_REDIRECTS}.", "invalid_redirect_uri")
    if not all(isinstance(uri, str) and redirects.is_safe(uri) for uri in uris):
        raise _bad(
            "redirect_uris: each must use HTTPS, HTTP on loopback or an app's own scheme, "
            f"in up to {redirects.MOST_CHARS} characters, with no user name or fragment.",
            "invalid_redirect_uri",
        )
    return {
        "name": unverified_label(name).strip()[:_MOST_NAME_CHARS] or "Unnamed client",
        "redirect_uris": " ".join(uris),
        "authorization_grant_type": Application.GRANT_AUTHORIZATION_CODE,
        "client_type": Application.CLIENT_CONFIDENTIAL if secret else Application.CLIENT_PUBLIC,
        # The toolkit would use the slow hash of passwords, which any stranger could make it run.
        "hash_client_secret": False,
        "client_secret": digest(secret),
    }


def _bad(description: str, error: str = "invalid_client_metadata") -> CustomOAuth2Error:
    return CustomOAuth2Error(error, description=description)


def _spend(bucket: str, limit: int, what: str) -> None:
    rate_limits.spend(bucket, limit=limit, seconds=_WINDOW_SECONDS, what=what)
