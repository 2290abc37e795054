"""Turn a key or a token into a Caller. Nothing is cached, so revoking one works at once."""

import contextlib
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.accounts.keys import stored_digest
from awareness.accounts.models import Access, ApiKey
from awareness.accounts.oauth import resources, tokens
from awareness.core import personal_keys, rate_limits, sql, tracing
from awareness.core.errors import Unauthenticated
from awareness.core.redis import RedisDown
from awareness.core.tenancy import ACROSS_TENANTS

LAST_USE_PRECISION = timedelta(minutes=1)

# On every request's path, where building it with the ORM takes longer than running it.
_FIND = f"""{ACROSS_TENANTS}
SELECT k.last_used_at, k.workspace_id, m.id, m.user_id, m.role, k.access, k.id,
       k.memory_id, coalesce(k.memory_id, k.default_memory_id), k.expires_at,
       w.suspended_at IS NOT NULL, k.only_user_id, k.personal AND %(personal)s,
       (SELECT p.id FROM memories_memory p WHERE k.personal AND %(personal)s
          AND p.workspace_id = k.workspace_id AND p.member_id = k.member_id),
       k.client_id <> ''
FROM accounts_apikey k
JOIN accounts_workspace w ON w.id = k.workspace_id
JOIN accounts_member m ON m.workspace_id = k.workspace_id AND m.id = k.member_id
JOIN accounts_user u ON u.id = m.user_id AND u.is_active
WHERE k.revoked_at IS NULL
"""
_FIND_KEY = f"{_FIND} AND k.digest = %(digest)s"
_FIND_GRANT = f"""{_FIND} AND k.id = (
    SELECT r.token_family FROM oauth2_provider_accesstoken a
    JOIN oauth2_provider_refreshtoken r ON r.access_token_id = a.id
    WHERE a.token_checksum = %(checksum)s AND a.expires > %(now)s
      AND starts_with(%(resource)s, a.resource ->> 0)
)
"""


def authenticate(
    secret: str, *, path: str = "", from_url: bool = False, counted: bool = True
) -> Caller:
    """`path` is that of the request, which an OAuth token must have been issued for."""
    is_oauth = secret.startswith(tokens.ACCESS_PREFIX)
    last_used_at, *fields = _find_grant(secret, path) if is_oauth else _find_key(secret)
    caller = Caller(*fields)
    tracing.note_workspace(caller.workspace_id)
    now = timezone.now()
    if caller.expires_at and caller.expires_at <= now:
        raise Unauthenticated("This key has expired. Get a new one with `awareness connect`.")
    if from_url and caller.access != Access.TOKEN:
        raise Unauthenticated("Only a URL token goes in the URL. Send keys as a bearer header.")
    caller.require(Right.READ)
    if counted:
        _limit_rate(caller)
    if last_used_at is None or now - last_used_at > LAST_USE_PRECISION:
        ApiKey.objects.of(caller.workspace_id).filter(id=caller.actor_id).update(last_used_at=now)
    return caller


def _find_key(secret: str) -> list[Any]:
    wanted = {"digest": stored_digest(secret), "personal": secret.startswith(personal_keys.PREFIX)}
    if rows := sql.execute(_FIND_KEY, wanted):
        return list(rows[0])
    raise Unauthenticated("This key is unknown or revoked. Get one with `awareness connect`.")


def _find_grant(token: str, path: str) -> list[Any]:
    if path not in (resources.FULL, resources.LEAN):
        raise Unauthenticated("An OAuth token is only for the MCP endpoint. Send a key.")
    wanted = {"checksum": tokens.checksum(token), "resource": resources.issuer() + path}
    if rows := sql.execute(_FIND_GRANT, {**wanted, "now": timezone.now(), "personal": False}):
        return list(rows[0])
    raise Unauthenticated("This token has expired, was revoked, or is for another address.")


def _limit_rate(caller: Caller) -> None:
    if settings.RATE_LIMIT:
        # Without Redis, serving too much is better than serving nothing.
        with contextlib.suppress(RedisDown):
            rate_limits.spend(
                f"key:{caller.key_id}", limit=settings.RATE_LIMIT, seconds=60, what="requests"
            )
