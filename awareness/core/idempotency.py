"""Run a write once for each Idempotency-Key."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from awareness.core.errors import Conflict
from awareness.core.ids import digest
from awareness.core.models import IdempotencyRecord

KEPT_FOR = timedelta(hours=24)


@transaction.atomic
def run_once(
    workspace_id: UUID, *, key: str, request: object, write: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    """Return the outcome of `write`, or the stored one if this key was used before.

    The record commits with the write, so a failure leaves the key free. A simultaneous
    retry waits at the unique index, and then reads the winner's outcome.
    """
    request_digest = digest(request)
    record, first = IdempotencyRecord.objects.of(workspace_id).get_or_create(
        workspace_id=workspace_id,
        key_digest=digest(key),
        defaults={"request_digest": request_digest},
    )
    if first:
        record.outcome = write()
        record.save(update_fields=["outcome"])
    elif record.request_digest != request_digest:
        raise Conflict("Idempotency-Key: already used for another request. Send a new key.")
    assert record.outcome is not None
    return dict(record.outcome)


def purge_old_records() -> None:
    IdempotencyRecord.across_tenants.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
