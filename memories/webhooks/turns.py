"""Take the deliveries that are due, and note what became of them.

A webhook has one attempt under way at a time, under a lease on its row. So its messages go out in
order, a slow receiver occupies only one connection, and another worker takes over after a crash.
"""

import logging
import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any

from django.db import OperationalError, transaction
from django.db.models.functions import Now
from psycopg.errors import LockNotAvailable

from awareness.accounts.audit_log import SERVER
from awareness.accounts.models import AuditEntry
from awareness.core import sql
from awareness.core.tenancy import ACROSS_TENANTS
from memories.models import Delivery, Webhook
from memories.webhooks import sending
from memories.webhooks.sending import Outcome

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=2 * sending.SECONDS)
# After each failed attempt at one delivery. Together they last a little over three days.
WAITS = (
    *(timedelta(seconds=x) for x in (5, 15)),
    *(timedelta(minutes=x) for x in (1, 5, 30)),
    *(timedelta(hours=x) for x in (2, 5, 10, 14, 20, 24)),
)
SWITCHED_OFF_AFTER = timedelta(days=3)
# Or a dead receiver would be tried with its whole backlog, as fast as it can refuse.
FAILURES_BEFORE_RESTING = 5
LONGEST_REST_SECONDS = 60

_BEGIN = "SELECT statement_timestamp(), set_config('lock_timeout', '50ms', true)"
_TAKE = f"""
{ACROSS_TENANTS}
WITH chosen AS (
    SELECT w.id, w.workspace_id, due.by
    FROM memories_webhook w
    JOIN accounts_workspace ON accounts_workspace.id = w.workspace_id AND suspended_at IS NULL,
    LATERAL (
        SELECT CASE WHEN off_reason = '' AND rests_until <= statement_timestamp()
               THEN statement_timestamp() ELSE %(at_once)s END AS by
    ) due,
    LATERAL (
        SELECT FROM memories_delivery
        WHERE workspace_id = w.workspace_id AND webhook_id = w.id AND due_at <= due.by LIMIT 1
    ) delivery
    WHERE busy_until <= statement_timestamp()
    ORDER BY failures, busy_until LIMIT %(most)s
    FOR NO KEY UPDATE OF w SKIP LOCKED
)
UPDATE memories_webhook SET busy_until = statement_timestamp() + %(lease)s
FROM chosen WHERE memories_webhook.id = chosen.id
    AND memories_webhook.workspace_id = chosen.workspace_id
RETURNING {sql.columns(Webhook)}, chosen.by AS due_by
"""


@dataclass(frozen=True)
class Turn:
    webhook: Webhook
    delivery: Delivery


def take(most: int) -> list[Turn]:
    """Lease webhooks that have something due, each with the first of that. Healthy ones lead."""
    turns = []
    params = {"most": most, "lease": LEASE, "at_once": Delivery.AT_ONCE}
    for webhook in sql.load(Webhook, _TAKE, params):
        # A statement of its own, which sees what the last holder of the lease did.
        due = webhook.home.rows(Delivery).filter(due_at__lte=vars(webhook)["due_by"])
        if delivery := due.filter(webhook=webhook).order_by("due_at", "id").first():
            turns.append(Turn(webhook, delivery))
        else:
            _release(webhook)
    return turns


def finish(turn: Turn, outcome: Outcome) -> bool:
    """False if its rows are locked, as by a long deletion, which must delay no other webhook."""
    try:
        _note(turn.webhook, turn.delivery, outcome)
    except OperationalError as error:
        if isinstance(error.__cause__, LockNotAvailable):
            return False
        raise
    return True


@transaction.atomic
def _note(webhook: Webhook, delivery: Delivery, outcome: Outcome) -> None:
    [(now, _)] = sql.execute(_BEGIN, {})
    health = _health(webhook, outcome, now)
    if _release(webhook, **health) and "off_reason" in health:
        _report_switching_off(webhook)
    # Another worker may have made a later attempt, after the lease ran out.
    webhook.home.rows(Delivery).filter(id=delivery.id, attempts=delivery.attempts).update(
        attempts=delivery.attempts + 1,
        attempted_at=now,
        response_status=outcome.status,
        error=outcome.error,
        **_outlook(delivery, outcome, now),
    )


def _release(webhook: Webhook, **changes: Any) -> bool:
    """It changes nothing if the lease was lost, as when an admin gave the webhook a fresh start."""
    leased = webhook.home.rows(Webhook).filter(id=webhook.id, busy_until=webhook.busy_until)
    return bool(leased.update(busy_until=Now(), **changes))


def _outlook(delivery: Delivery, outcome: Outcome, now: datetime) -> dict[str, Any]:
    if not outcome.error:
        return {"state": Delivery.State.DELIVERED, "due_at": None}
    if delivery.topic == Delivery.TEST or delivery.attempts >= len(WAITS):
        return {"state": Delivery.State.FAILED, "due_at": None}
    # Spread out, so that what failed together does not come back together.
    wait = WAITS[delivery.attempts] * random.uniform(1, 1.1)
    return {"due_at": now + max(wait, outcome.pause)}


def _health(webhook: Webhook, outcome: Outcome, now: datetime) -> dict[str, Any]:
    if not outcome.error:
        return {"failures": 0, "failing_since": None, "rests_until": now}
    failures, since = webhook.failures + 1, webhook.failing_since or now
    rest = timedelta(seconds=min((failures - FAILURES_BEFORE_RESTING) * 5, LONGEST_REST_SECONDS))
    health = {
        "failures": failures,
        "failing_since": since,
        "rests_until": now + max(rest, outcome.pause),
    }
    if webhook.is_active and outcome.status == HTTPStatus.GONE:
        return health | {"off_reason": Webhook.Off.GONE}
    if webhook.is_active and failures > len(WAITS) and now - since >= SWITCHED_OFF_AFTER:
        return health | {"off_reason": Webhook.Off.FAILING}
    return health


def _report_switching_off(webhook: Webhook) -> None:
    logger.warning("The webhook %s of memory %s is switched off.", webhook.id, webhook.memory_id)
    AuditEntry.objects.of(webhook.workspace_id).create(
        workspace_id=webhook.workspace_id,
        action="webhook.switch_off",
        user_id=SERVER,
        target_id=webhook.id,
    )
