"""Drop old deliveries, and the secrets that sign no more."""

from datetime import timedelta

from django.db.models.functions import Now

from memories.models import Delivery, Webhook

KEPT_FOR = timedelta(days=14)
_ROWS_PER_STEP = 5000


def drop_expired() -> bool:
    """Return whether to come back at once."""
    replaced = Webhook.across_tenants.filter(former_secret_until__lte=Now())
    replaced.update(encrypted_former_secret=None, former_secret_until=None)
    old = Delivery.across_tenants.filter(created_at__lt=Now() - KEPT_FOR)
    dropped, _ = old.filter(id__in=old.values("id")[:_ROWS_PER_STEP]).delete()
    return dropped == _ROWS_PER_STEP
