"""Turn a key into a Caller. Nothing is cached, so a revoked key fails on its next call."""

import contextlib
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.accounts.keys import stored_digest
from awareness.accounts.models import Access, ApiKey
from awareness.core import personal_keys, rate_limits, sql, tracing
from awareness.core.errors import Unauthenticated
from awareness.core.redis import RedisDown
from awareness.core.tenancy import ACROSS_TENANTS

LAST_USE_PRECISION = timedelta(minutes=1)

# On every request's path, where building it with the ORM takes longer than running it.
_FIND_KEY = f"""{ACROSS_TENANTS}
SELECT k.last_used_at, k.workspace_id, m.id, m.user_id, m.role, k.access, k.id,
       k.memory_id, coalesce(k.memory_id, k.default_memory_id), k.expires_at,
       w.suspended_at IS NOT NULL, k.only_user_id, k.personal AND %(personal)s,
       (SELECT p.id FROM memories_memory p WHERE k.personal AND %(personal)s
          AND p.workspace_id = k.workspace_id AND p.member_id = k.member_id)
FROM accounts_apikey k
JOIN accounts_workspace w ON w.id = k.workspace_id
JOIN accounts_member m ON m.workspace_id = k.workspace_id AND m.id = k.member_id
JOIN accounts_user u ON u.id = m.user_id AND u.is_active
WHERE k.digest = %(digest)s AND k.revoked_at IS NULL
"""


def authenticate(secret: str, *, from_url: bool = False, counted: bool = True) -> Caller:
    wanted = {"digest": stored_digest(secret), "personal": secret.startswith(personal_keys.PREFIX)}
    rows = sql.execute(_FIND_KEY, wanted)
    if not rows:
        raise Unauthenticated("This key is unknown or revoked. Get one with `awareness connect`.")
    last_used_at, *fields = rows[0]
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
        ApiKey.objects.of(caller.workspace_id).filter(digest=wanted["digest"]).update(
            last_used_at=now
        )
    return caller


def _limit_rate(caller: Caller) -> None:
    if settings.RATE_LIMIT:
        # Without Redis, serving too much is better than serving nothing.
        with contextlib.suppress(RedisDown):
            rate_limits.spend(
                f"key:{caller.key_id}", limit=settings.RATE_LIMIT, seconds=60, what="requests"
            )
