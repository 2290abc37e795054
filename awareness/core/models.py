from django.db import models
from django.db.models.functions import Now

from awareness.core.tenancy import TenantModel


class IdempotencyRecord(TenantModel):
    """The outcome of a write, kept so that its retry gets the same one. Never holds text."""

    key_digest = models.CharField(max_length=64)
    request_digest = models.CharField(max_length=64)
    outcome = models.JSONField(null=True)
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "key_digest"], name="one_write_per_key")
        ]


class FailedJob(models.Model):
    name = models.CharField(max_length=255, primary_key=True)
    error = models.CharField(max_length=255)
    failures = models.IntegerField(default=1)
    failed_at = models.DateTimeField()
