import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0003_suspension"),
    ]

    operations = [
        migrations.CreateModel(
            name="Plan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("memories", models.PositiveIntegerField(blank=True, null=True)),
                ("seats", models.PositiveIntegerField(blank=True, null=True)),
                ("stored_bytes", models.PositiveBigIntegerField(blank=True, null=True)),
                ("monthly_writes", models.PositiveBigIntegerField(blank=True, null=True)),
                ("monthly_recalls", models.PositiveBigIntegerField(blank=True, null=True)),
                ("requests_per_minute", models.PositiveIntegerField(blank=True, null=True)),
                ("held_tasks", models.PositiveIntegerField(blank=True, null=True)),
                ("name", models.CharField(max_length=64, unique=True)),
                (
                    "price",
                    models.CharField(
                        blank=True, help_text="As shown, such as $20 a month.", max_length=64
                    ),
                ),
                (
                    "stripe_price_id",
                    models.CharField(
                        blank=True,
                        help_text="With none, the plan cannot be bought.",
                        max_length=255,
                    ),
                ),
                (
                    "is_default",
                    models.BooleanField(default=False, help_text="For whoever has no other plan."),
                ),
                ("rank", models.IntegerField(default=0, help_text="Higher for a larger plan.")),
            ],
            options={
                "ordering": ["rank", "id"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_default", True)),
                        fields=("is_default",),
                        name="one_default_plan",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("stripe_price_id", ""), _negated=True),
                        fields=("stripe_price_id",),
                        name="one_plan_per_price",
                        violation_error_message="Another plan has this Stripe price.",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="StripeEvent",
            fields=[
                ("id", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("type", models.CharField(max_length=255)),
                ("customer_id", models.CharField(max_length=255)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("handled_at", models.DateTimeField(null=True)),
                ("attempts", models.IntegerField(default=0)),
                ("retry_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error", models.CharField(default="", max_length=255)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("handled_at", None)),
                        fields=["customer_id"],
                        name="stripe_unhandled",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="MonthTotal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("writes", models.BigIntegerField()),
                ("recalls", models.BigIntegerField()),
                ("growth", models.BigIntegerField()),
                ("month", models.DateField()),
                ("changed_at", models.DateTimeField(db_index=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("workspace", "month"), name="one_total_per_month"
                    )
                ],
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                ("memories", models.PositiveIntegerField(blank=True, null=True)),
                ("seats", models.PositiveIntegerField(blank=True, null=True)),
                ("stored_bytes", models.PositiveBigIntegerField(blank=True, null=True)),
                ("monthly_writes", models.PositiveBigIntegerField(blank=True, null=True)),
                ("monthly_recalls", models.PositiveBigIntegerField(blank=True, null=True)),
                ("requests_per_minute", models.PositiveIntegerField(blank=True, null=True)),
                ("held_tasks", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="account",
                        serialize=False,
                        to="accounts.workspace",
                    ),
                ),
                ("customer_id", models.CharField(default="", max_length=255)),
                ("subscription_id", models.CharField(default="", max_length=255)),
                ("price_id", models.CharField(default="", max_length=255)),
                ("status", models.CharField(default="", max_length=32)),
                ("owing_since", models.DateTimeField(null=True)),
                ("renews_at", models.DateTimeField(null=True)),
                ("ends_at", models.DateTimeField(null=True)),
                ("synced_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "granted_plan",
                    models.ForeignKey(
                        blank=True,
                        help_text="Given by staff. It overrides any subscription, and does not cancel it.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="billing.plan",
                    ),
                ),
                (
                    "paid_plan",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="billing.plan",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("customer_id", ""), _negated=True),
                        fields=("customer_id",),
                        name="one_account_per_customer",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="SentWarning",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("month", models.DateField()),
                ("name", models.CharField(max_length=32)),
                ("limit", models.BigIntegerField()),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("workspace", "month", "name", "limit"), name="one_warning"
                    )
                ],
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("writes", models.BigIntegerField()),
                ("recalls", models.BigIntegerField()),
                ("growth", models.BigIntegerField()),
                ("day", models.DateField()),
                ("memory_id", models.UUIDField()),
                ("actor_id", models.UUIDField()),
                ("share", models.IntegerField()),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("share", 0), _negated=True),
                        fields=["workspace"],
                        name="usage_loose",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("workspace", "day", "memory_id", "actor_id", "share"),
                        name="one_usage_per_share",
                    )
                ],
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
    ]
