from django.db import models
from django.db.models.functions import Now

from awareness.core.tenancy import TenantModel


class IdempotencyRecord(TenantModel):
    """The reply to a write, kept so that its retry gets the same one. See `idempotency.py`."""

    key_digest = models.CharField(max_length=64)
    request_digest = models.CharField(max_length=64)
    # The memory that it wrote to, if that is known.
    memory_id = models.UUIDField(null=True)
    # Both are encrypted. The receipt is the reply less its text, and outlives it at a deletion.
    receipt = models.BinaryField(null=True)
    reply = models.BinaryField(null=True)
    # What version 0.1.0 kept in their place.
    outcome = models.JSONField(null=True)
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "key_digest"], name="one_write_per_key")
        ]
        indexes = [
            models.Index(
                fields=["workspace", "memory_id"],
                condition=models.Q(reply__isnull=False),
                name="replies_with_text",
            )
        ]


class FailedJob(models.Model):
    name = models.CharField(max_length=255, primary_key=True)
    error = models.CharField(max_length=255)
    failures = models.IntegerField(default=1)
    failed_at = models.DateTimeField()
