"""What admins do with a memory's webhooks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.members import lock_workspace
from awareness.core import encryption
from awareness.core.errors import Conflict, Invalid, NotFound
from awareness.core.ids import new_id, parse_id
from memories.models import Delivery, Memory, Webhook
from memories.webhooks import signing

MOST_IN_A_MEMORY = 10
# Well under what a worker sends at once, so that one workspace cannot occupy it.
MOST_IN_A_WORKSPACE = 200
FORMER_SECRET_SIGNS_FOR = timedelta(hours=24)


@dataclass(frozen=True)
class WithSecret:
    """The only moment at which the secret is shown."""

    webhook: Webhook
    secret: str = field(repr=False)


def all_webhooks(caller: Caller, memory: Memory) -> QuerySet[Webhook]:
    caller.require(Right.ADMINISTER)
    return memory.rows(Webhook).order_by("id")


def get_webhook(caller: Caller, memory: Memory, webhook_id: object) -> Webhook:
    return _one_of(all_webhooks(caller, memory), webhook_id)


def deliveries_of(webhook: Webhook, state: str = "") -> QuerySet[Delivery]:
    """The latest first."""
    every = webhook.home.rows(Delivery).filter(webhook=webhook).order_by("-message_id")
    return every.filter(state=state) if state else every


@transaction.atomic
def create(
    caller: Caller, memory: Memory, *, url: str, topics: Sequence[str], active: bool = True
) -> WithSecret:
    others = all_webhooks(caller, memory)
    if memory.is_personal:
        raise Invalid("memory_id: a personal memory cannot have webhooks.")
    memory.lock()
    lock_workspace(caller)
    if others.count() >= MOST_IN_A_MEMORY:
        raise Conflict(f"A memory can have {MOST_IN_A_MEMORY} webhooks. Delete one first.")
    if Webhook.objects.of(caller.workspace_id).count() >= MOST_IN_A_WORKSPACE:
        raise Conflict(f"A workspace can have {MOST_IN_A_WORKSPACE} webhooks. Delete one first.")
    secret = signing.new_secret()
    webhook = others.create(
        **memory.columns,
        encrypted_url=_encrypted(url),
        encrypted_secret=_encrypted(secret),
        topics=topics,
        off_reason="" if active else Webhook.Off.BY_HAND,
    )
    audit(caller, "webhook.create", webhook.id)
    return WithSecret(webhook, secret)


@transaction.atomic
def change(
    caller: Caller,
    memory: Memory,
    webhook_id: object,
    *,
    url: str = "",
    topics: Sequence[str] = (),
    active: bool | None = None,
) -> Webhook:
    """What is not given stays as it is."""
    webhook = hold(caller, memory, webhook_id)
    changes: dict[str, Any] = {}
    if url not in ("", webhook.url):
        changes["encrypted_url"] = _encrypted(url)
    if topics and set(topics) != set(webhook.topics):
        changes["topics"] = topics
    if changes:
        audit(caller, "webhook.update", webhook.id)
    is_switched = active not in (None, webhook.is_active)
    if is_switched:
        changes["off_reason"] = "" if active else Webhook.Off.BY_HAND
        audit(caller, "webhook.switch_on" if active else "webhook.switch_off", webhook.id)
    if "encrypted_url" in changes or (is_switched and active):
        # A fresh start: what waits is tried now and in order, and an attempt under way is ignored.
        changes |= {"failures": 0, "failing_since": None, "rests_until": Now(), "busy_until": Now()}
        deliveries_of(webhook).filter(due_at__gt=Delivery.AT_ONCE).update(due_at=F("created_at"))
    return _update(webhook, **changes)


@transaction.atomic
def replace_secret(caller: Caller, memory: Memory, webhook_id: object) -> WithSecret:
    webhook, secret = hold(caller, memory, webhook_id), signing.new_secret()
    audit(caller, "webhook.replace_secret", webhook.id)
    _update(
        webhook,
        encrypted_secret=_encrypted(secret),
        encrypted_former_secret=webhook.encrypted_secret,
        former_secret_until=timezone.now() + FORMER_SECRET_SIGNS_FOR,
    )
    return WithSecret(webhook, secret)


@transaction.atomic
def delete(caller: Caller, memory: Memory, webhook_id: object) -> None:
    webhook = hold(caller, memory, webhook_id)
    audit(caller, "webhook.delete", webhook.id)
    deliveries_of(webhook).delete()
    webhook.delete()


@transaction.atomic
def send_test(caller: Caller, memory: Memory, webhook_id: object) -> Delivery:
    webhook = hold(caller, memory, webhook_id)
    audit(caller, "webhook.test", webhook.id)
    return memory.rows(Delivery).create(
        **memory.columns,
        webhook=webhook,
        message_id=new_id(),
        topic=Delivery.TEST,
        data={"webhook_id": str(webhook.id)},
        due_at=Delivery.AT_ONCE,
    )


@transaction.atomic
def resend(caller: Caller, memory: Memory, webhook_id: object, delivery_id: object) -> Delivery:
    """Under the same id, by which a receiver can tell whether it has had the message."""
    webhook = hold(caller, memory, webhook_id)
    delivery = deliveries_of(webhook).filter(message_id=parse_id(delivery_id)).first()
    if delivery is None:
        raise NotFound(
            "delivery_id: no such delivery.", plainly="That delivery is no longer in the log."
        )
    audit(caller, "webhook.resend", webhook.id)
    delivery.state, delivery.due_at = Delivery.State.PENDING, Delivery.AT_ONCE
    delivery.save(update_fields=["state", "due_at"])
    return delivery


def hold(caller: Caller, memory: Memory, webhook_id: object) -> Webhook:
    """As it is now. Until the transaction ends, nobody else can change it or delete its memory."""
    every = all_webhooks(caller, memory)
    memory.lock_to_append()
    return _one_of(every.select_for_update(no_key=True), webhook_id)


def _one_of(webhooks: QuerySet[Webhook], webhook_id: object) -> Webhook:
    if webhook := webhooks.filter(id=parse_id(webhook_id)).first():
        return webhook
    raise NotFound(
        "webhook_id: no such webhook.",
        plainly="There is no such webhook. It may have been deleted.",
    )


def _update(webhook: Webhook, **changes: Any) -> Webhook:
    vars(webhook).update(changes)
    webhook.save(update_fields=changes)
    webhook.refresh_from_db()
    return webhook


def _encrypted(text: str) -> bytes:
    return encryption.encrypt_bytes(text.encode())
