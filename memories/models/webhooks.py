"""Where a memory's changes are sent, and what has been sent or is still to be."""

from datetime import UTC, datetime
from typing import Any, TypedDict
from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from awareness.core import encryption
from awareness.core.ids import new_id
from awareness.core.tenancy import TenantForeignKey
from awareness.core.text import clip
from awareness.core.timestamps import timestamp
from memories.models.events import CascadingRow

_PATH_SHOWN = 24


class Topic(models.TextChoices):
    """The API calls these events. Here an event is something that a memory has recorded."""

    TASK_CREATED = "task_created", "A task is posted"
    TASK_UPDATED = "task_updated", "A task is moved, edited or commented on"
    TASK_NEEDS_PERSON = "task_needs_person", "A task begins to wait for a person"
    TASK_DELETED = "task_deleted", "A task is deleted"
    FLAG_CREATED = "flag_created", "A flag is raised"
    FLAG_UPDATED = "flag_updated", "A flag is changed or acknowledged"
    FLAG_DELETED = "flag_deleted", "A flag is deleted"
    CARD_CREATED = "card_created", "A card or a risk is saved"
    CARD_UPDATED = "card_updated", "A card or a risk is changed or retired"
    CARD_DELETED = "card_deleted", "A card or a risk is deleted"


class Webhook(CascadingRow):
    class Off(models.TextChoices):
        BY_HAND = "by_hand", "An admin switched it off."
        FAILING = "failing", "It was switched off because every attempt failed for three days."
        GONE = "gone", "It was switched off because its receiver answered 410 Gone."

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    # Many services put a token in the address.
    encrypted_url = models.BinaryField()
    encrypted_secret = models.BinaryField()
    # The secret before it signs too for a while, so that a receiver has time to change over.
    encrypted_former_secret = models.BinaryField(null=True)
    former_secret_until = models.DateTimeField(null=True)
    topics = ArrayField(models.CharField(max_length=32, choices=Topic))
    off_reason = models.CharField(max_length=8, choices=Off, blank=True, default="")
    # The attempts that have failed since the last success.
    failures = models.IntegerField(default=0)
    failing_since = models.DateTimeField(null=True)
    # A receiver that keeps failing, or has asked for a pause, is left alone until then.
    rests_until = models.DateTimeField(db_default=Now())
    # A worker's lease, while it makes an attempt.
    busy_until = models.DateTimeField(db_default=Now())
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["workspace", "memory"], name="webhook_of_memory")]

    @property
    def is_active(self) -> bool:
        return not self.off_reason

    @property
    def url(self) -> str:
        """Empty if the server has lost its key, so that an admin can still mend or delete it."""
        try:
            return encryption.decrypt_bytes(self.encrypted_url).decode()
        except encryption.MissingKey:
            return ""

    @property
    def host(self) -> str:
        """Its name in the audit log, since the path of an address is often a secret."""
        return urlsplit(self.url).netloc or "An unreadable address"

    @property
    def label(self) -> str:
        """The start of its address."""
        return self.host + clip(urlsplit(self.url).path.rstrip("/"), _PATH_SHOWN)


encryption.register("webhook addresses", Webhook, "encrypted_url")
encryption.register("webhook secrets", Webhook, "encrypted_secret")
encryption.register("former webhook secrets", Webhook, "encrypted_former_secret")


class Payload(TypedDict):
    type: str
    timestamp: str
    data: dict[str, Any]


class Delivery(CascadingRow):
    """One message for one webhook. It is written in the transaction of the change."""

    class State(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        FAILED = "failed"

    TEST = "test"
    # When a test or a resend is due. That is before all others, and even while the webhook is off.
    AT_ONCE = datetime.fromtimestamp(0, UTC)

    # With no constraint, so that a move on the board never waits for a webhook's deletion. A row
    # that it adds meanwhile is never sent, and expires.
    webhook = TenantForeignKey(
        Webhook, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    # What the receiver sees as `webhook-id`, in each attempt.
    message_id = models.UUIDField()
    topic = models.CharField(max_length=32, choices=[*Topic.choices, (TEST, "A test")])
    # Only ids and states.
    data = models.JSONField()
    state = models.CharField(max_length=16, choices=State, db_default=State.PENDING)
    # Null unless it is pending.
    due_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(db_default=0)
    # Of the latest attempt. The error is in our own words.
    attempted_at = models.DateTimeField(null=True)
    response_status = models.SmallIntegerField(null=True)
    error = models.TextField(db_default="")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                fields=["webhook", "due_at", "id"],
                condition=Q(due_at__isnull=False),
                name="delivery_due",
            ),
            models.Index(fields=["memory"], name="delivery_of_memory"),
            models.Index(fields=["created_at"], name="delivery_oldest"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["webhook", "message_id", "workspace"], name="one_delivery_per_message"
            )
        ]

    @property
    def payload(self) -> Payload:
        data = {"memory_id": str(self.memory_id), **self.data}
        return Payload(type=self.topic, timestamp=timestamp(self.created_at), data=data)

    @property
    def next_attempt_at(self) -> datetime | None:
        return self.due_at and max(self.due_at, self.attempted_at or self.created_at)
