import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.manager
from django.db import migrations, models

import awareness.core.ids
import awareness.core.tenancy
from awareness.core.migrating import KeyByWorkspace


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_people_in_the_audit_log"),
        ("memories", "0015_labelled_events"),
    ]

    operations = [
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=awareness.core.ids.new_id,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("encrypted_url", models.BinaryField()),
                ("encrypted_secret", models.BinaryField()),
                ("encrypted_former_secret", models.BinaryField(null=True)),
                ("former_secret_until", models.DateTimeField(null=True)),
                (
                    "topics",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("task_created", "A task is posted"),
                                ("task_updated", "A task is moved, edited or commented on"),
                                ("task_needs_person", "A task begins to wait for a person"),
                                ("task_deleted", "A task is deleted"),
                                ("flag_created", "A flag is raised"),
                                ("flag_updated", "A flag is changed or acknowledged"),
                                ("flag_deleted", "A flag is deleted"),
                                ("card_created", "A card or a risk is saved"),
                                ("card_updated", "A card or a risk is changed or retired"),
                                ("card_deleted", "A card or a risk is deleted"),
                            ],
                            max_length=32,
                        ),
                        size=None,
                    ),
                ),
                (
                    "off_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("by_hand", "An admin switched it off."),
                            (
                                "failing",
                                "It was switched off because every attempt failed for three days.",
                            ),
                            ("gone", "It was switched off because its receiver answered 410 Gone."),
                        ],
                        default="",
                        max_length=8,
                    ),
                ),
                ("failures", models.IntegerField(default=0)),
                ("failing_since", models.DateTimeField(null=True)),
                (
                    "rests_until",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "busy_until",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "memory",
                    awareness.core.tenancy.TenantForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("message_id", models.UUIDField()),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("task_created", "A task is posted"),
                            ("task_updated", "A task is moved, edited or commented on"),
                            ("task_needs_person", "A task begins to wait for a person"),
                            ("task_deleted", "A task is deleted"),
                            ("flag_created", "A flag is raised"),
                            ("flag_updated", "A flag is changed or acknowledged"),
                            ("flag_deleted", "A flag is deleted"),
                            ("card_created", "A card or a risk is saved"),
                            ("card_updated", "A card or a risk is changed or retired"),
                            ("card_deleted", "A card or a risk is deleted"),
                            ("test", "A test"),
                        ],
                        max_length=32,
                    ),
                ),
                ("data", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("delivered", "Delivered"),
                            ("failed", "Failed"),
                        ],
                        db_default="pending",
                        max_length=16,
                    ),
                ),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.IntegerField(db_default=0)),
                ("attempted_at", models.DateTimeField(null=True)),
                ("response_status", models.SmallIntegerField(null=True)),
                ("error", models.TextField(db_default="")),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "memory",
                    awareness.core.tenancy.TenantForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
                (
                    "webhook",
                    awareness.core.tenancy.TenantForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memories.webhook",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddIndex(
            model_name="webhook",
            index=models.Index(fields=["workspace", "memory"], name="webhook_of_memory"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["webhook", "due_at", "id"],
                name="delivery_due",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["memory"], name="delivery_of_memory"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["created_at"], name="delivery_oldest"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(
                fields=("webhook", "message_id", "workspace"), name="one_delivery_per_message"
            ),
        ),
        KeyByWorkspace("webhook"),
        KeyByWorkspace("delivery"),
    ]
