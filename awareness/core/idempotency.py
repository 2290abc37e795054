"""The records of requests that were made under an Idempotency-Key.

A reply can hold text and secrets, so it is encrypted under the caller's credential and request,
neither of which the server keeps. Only the retry itself can open it.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.db.models import Q
from django.http import HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from awareness.core import lock_waits, sql
from awareness.core.errors import Conflict
from awareness.core.ids import digest
from awareness.core.models import IdempotencyRecord

KEPT_FOR = timedelta(hours=24)
_NONCE_BYTES = 12

_LOCK = f"SELECT {lock_waits.LIMIT}, pg_advisory_xact_lock(hashtextextended(%(name)s, 0))"
_FIND = """
SELECT request_digest, coalesce(reply, receipt), memory_id FROM core_idempotencyrecord
WHERE workspace_id = %(workspace)s AND key_digest = %(key)s
"""
_KEEP = """
INSERT INTO core_idempotencyrecord
    (workspace_id, key_digest, request_digest, memory_id, receipt, reply)
VALUES (%(workspace)s, %(key)s, %(request)s, %(memory)s, %(receipt)s, %(reply)s)
ON CONFLICT DO NOTHING
"""

Reply = dict[str, Any]


@dataclass(frozen=True)
class Kept:
    reply: Reply
    memory_id: UUID | None


class ShownOnce(HttpResponse):
    """A reply with a secret that is never kept. A retry is answered with `again`."""

    def __init__(self, first: HttpResponse, *, again: HttpResponse) -> None:
        super().__init__(first.content, status=first.status_code, headers=dict(first.items()))
        self.again = again


def for_a_retry(response: HttpResponse) -> HttpResponse:
    return response.again if isinstance(response, ShownOnce) else response


class Key:
    """One request's use of a key. Call `take` and `keep` in the transaction of its writes."""

    def __init__(self, workspace_id: UUID, *, name: str, credential: str, request: object) -> None:
        self._row = {"workspace": workspace_id, "key": digest(name)}
        # For a caller with no lasting credential, as in local mode, the server's secret serves.
        secrets = salted_hmac(
            "idempotency", digest(name, request), credential or None, algorithm="sha512"
        ).digest()
        self._request_digest, self._cipher = secrets[:32].hex(), AESGCM(secrets[32:])

    def take(self) -> Kept | None:
        """Wait for any other request under this key, and return what it was answered."""
        name = "{workspace} {key}".format_map(self._row)
        sql.execute(_LOCK, {"name": name, "lock_timeout": lock_waits.timeout_for(name)})
        # A statement of its own, which sees what the last holder did.
        request_digest, sealed, memory_id = next(iter(sql.execute(_FIND, self._row)), [None] * 3)
        # A record of version 0.1.0 has no reply, and is left to `run_once`.
        if sealed is None:
            return None
        if request_digest != self._request_digest:
            raise _used_for_another_request()
        opened = self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        return Kept(json.loads(opened), memory_id)

    def keep(self, *, whole: Reply, receipt: Reply, memory_id: UUID | None) -> None:
        """The receipt holds no tenant's text, and stands in for the whole after a deletion."""
        replies = {
            "receipt": self._seal(receipt),
            "reply": None if whole == receipt else self._seal(whole),
        }
        sql.execute(
            _KEEP, self._row | replies | {"request": self._request_digest, "memory": memory_id}
        )

    def _seal(self, reply: Reply) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, json.dumps(reply).encode(), None)


def forget_replies(workspace_id: UUID, memory_id: UUID) -> None:
    """Part of every deletion: drop the replies that may quote anything of this memory."""
    with_text = IdempotencyRecord.objects.of(workspace_id).filter(reply__isnull=False)
    with_text.filter(Q(memory_id=memory_id) | Q(memory_id=None)).update(reply=None)


def run_once(
    workspace_id: UUID, *, key: str, request: object, write: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """Return the outcome that version 0.1.0 stored under this key, or else that of `write`."""
    released = IdempotencyRecord.objects.of(workspace_id).filter(outcome__isnull=False)
    if (record := released.filter(key_digest=digest(key)).first()) is None:
        return dict(write())
    if record.request_digest != digest(request):
        raise _used_for_another_request()
    return dict(record.outcome or {})


def purge_old_records() -> None:
    IdempotencyRecord.across_tenants.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()


def _used_for_another_request() -> Conflict:
    return Conflict("Idempotency-Key: already used for another request. Send a new key.")
