import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models

import awareness.core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("memories", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Task",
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
                ("source_event_id", models.UUIDField(db_index=True, null=True)),
                ("session_id", models.CharField(default="", max_length=255)),
                ("user_id", models.CharField(default="", max_length=255)),
                ("agent_role", models.TextField(default="")),
                ("key_id", models.UUIDField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("title", models.TextField()),
                ("detail", models.TextField(default="")),
                ("context", models.TextField(default="")),
                ("estimated_effort", models.TextField(default="")),
                (
                    "priority",
                    models.SmallIntegerField(
                        choices=[(1, "high"), (2, "medium"), (3, "low")], default=2
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("claimed", "Claimed"),
                            ("doing", "Doing"),
                            ("blocked", "Blocked"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
                (
                    "finished",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.ExpressionWrapper(
                            models.Q(("status__in", ["done", "failed"])), models.BooleanField()
                        ),
                        output_field=models.BooleanField(),
                    ),
                ),
                ("holder_role", models.TextField(default="")),
                ("result", models.TextField(default="")),
                ("result_event_id", models.UUIDField(null=True)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "memory",
                    models.ForeignKey(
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
            options={
                "indexes": [
                    models.Index(fields=["memory", "finished", "priority", "id"], name="task_board")
                ],
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
    ]
