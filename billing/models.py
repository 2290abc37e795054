from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from awareness.core.tenancy import TenantModel


class Counts(TenantModel):
    writes = models.BigIntegerField()
    recalls = models.BigIntegerField()
    # Bytes stored less bytes deleted.
    growth = models.BigIntegerField()

    class Meta:
        abstract = True


class Usage(Counts):
    """A share of what one key did in one memory on one day, in UTC. It outlives both."""

    day = models.DateField()
    memory_id = models.UUIDField()
    # A key or, for a person, a member.
    actor_id = models.UUIDField()
    # The database connection that counted it, so that no two requests ever wait for one row.
    # A sweep adds the shares up under 0.
    share = models.IntegerField()

    class Meta:
        indexes = [models.Index(fields=["workspace"], condition=~Q(share=0), name="usage_loose")]
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "day", "memory_id", "actor_id", "share"],
                name="one_usage_per_share",
            )
        ]


class MonthTotal(Counts):
    """Of the shares that have been swept, so that checking a quota reads few rows."""

    month = models.DateField()
    changed_at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "month"], name="one_total_per_month")
        ]


class Limits(models.Model):
    memories = models.PositiveIntegerField(null=True, blank=True)
    seats = models.PositiveIntegerField(null=True, blank=True)
    stored_bytes = models.PositiveBigIntegerField(null=True, blank=True)
    monthly_writes = models.PositiveBigIntegerField(null=True, blank=True)
    monthly_recalls = models.PositiveBigIntegerField(null=True, blank=True)
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True)
    held_tasks = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        abstract = True


class Plan(Limits):
    """An empty limit is no limit."""

    name = models.CharField(max_length=64, unique=True)
    price = models.CharField(max_length=64, blank=True, help_text="As shown, such as $20 a month.")
    stripe_price_id = models.CharField(
        max_length=255, blank=True, help_text="With none, the plan cannot be bought."
    )
    is_default = models.BooleanField(default=False, help_text="For whoever has no other plan.")
    rank = models.IntegerField(default=0, help_text="Higher for a larger plan.")

    class Meta:
        ordering = ["rank", "id"]
        constraints = [
            models.UniqueConstraint(
                fields=["is_default"],
                condition=Q(is_default=True),
                name="one_default_plan",
            ),
            models.UniqueConstraint(
                fields=["stripe_price_id"],
                condition=~Q(stripe_price_id=""),
                name="one_plan_per_price",
                violation_error_message="Another plan has this Stripe price.",
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Account(Limits):
    """What sets a workspace apart from the default plan. A limit here overrides its plan's."""

    OWING = ("past_due", "unpaid")
    # These give a plan.
    LIVE = ("active", "trialing", *OWING)
    # Any other, such as `paused` or `incomplete`, can still come to charge the customer.
    ENDED = ("canceled", "incomplete_expired")

    workspace = models.OneToOneField(
        "accounts.Workspace", models.CASCADE, primary_key=True, related_name="account"
    )
    granted_plan = models.ForeignKey(
        Plan,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="Given by staff. It overrides any subscription, and does not cancel it.",
    )

    # A copy of what Stripe said when it was last asked.
    customer_id = models.CharField(max_length=255, default="")
    subscription_id = models.CharField(max_length=255, default="")
    price_id = models.CharField(max_length=255, default="")
    status = models.CharField(max_length=32, default="")
    paid_plan = models.ForeignKey(Plan, models.PROTECT, null=True, related_name="+")
    # The plan of `price_id`, while it is not paid for: a paused subscription keeps its old price.
    former_plan = models.ForeignKey(Plan, models.SET_NULL, null=True, related_name="+")
    owing_since = models.DateTimeField(null=True)
    renews_at = models.DateTimeField(null=True)
    ends_at = models.DateTimeField(null=True)
    synced_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(
                fields=["customer_id"], condition=~Q(customer_id=""), name="account_of_customer"
            )
        ]

    def __str__(self) -> str:
        return "Plan and subscription"

    @property
    def grace_ends_at(self) -> datetime | None:
        return self.owing_since and self.owing_since + timedelta(days=settings.PAYMENT_GRACE_DAYS)


class StripeEvent(models.Model):
    """A reason to ask Stripe about a customer. Until it is handled, it is the work queue."""

    id = models.CharField(primary_key=True, max_length=255)
    type = models.CharField(max_length=255)
    customer_id = models.CharField(max_length=255)
    received_at = models.DateTimeField(default=timezone.now)
    handled_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(default=0)
    retry_at = models.DateTimeField(default=timezone.now)
    error = models.CharField(max_length=255, default="")

    class Meta:
        indexes = [
            models.Index(
                fields=["customer_id"], condition=Q(handled_at=None), name="stripe_unhandled"
            )
        ]


class SentWarning(TenantModel):
    """So that owners hear of each limit once a month, and again if the limit changes."""

    month = models.DateField()
    name = models.CharField(max_length=32)
    limit = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "month", "name", "limit"], name="one_warning"
            )
        ]
