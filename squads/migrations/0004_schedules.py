import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models

import awareness.core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_suspension"),
        ("memories", "0003_journal"),
        ("squads", "0003_log_existing_tasks"),
    ]

    operations = [
        migrations.AddField(
            model_name="task",
            name="timeout_seconds",
            field=models.IntegerField(default=0),
        ),
        migrations.CreateModel(
            name="Schedule",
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
                ("name", models.CharField(max_length=255)),
                ("title", models.TextField()),
                ("detail", models.TextField(default="")),
                (
                    "priority",
                    models.SmallIntegerField(
                        choices=[(1, "high"), (2, "medium"), (3, "low")], default=2
                    ),
                ),
                ("timeout_seconds", models.IntegerField(default=600)),
                ("cron", models.TextField(default="")),
                ("run_at", models.DateTimeField(null=True)),
                ("timezone", models.TextField(default="UTC")),
                ("paused", models.BooleanField(default=False)),
                ("reason", models.TextField(default="")),
                ("member_id", models.UUIDField()),
                ("next_run_at", models.DateTimeField(db_index=True, null=True)),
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
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("posted", "Posted"),
                            ("skipped", "Skipped"),
                            ("refused", "Refused"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("deleted", "Deleted"),
                        ],
                        max_length=8,
                    ),
                ),
                ("task_id", models.UUIDField(null=True)),
                ("flagged", models.BooleanField(default=False)),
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
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="squads.schedule",
                    ),
                ),
            ],
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.UniqueConstraint(
                fields=("memory", "name"), name="one_schedule_per_name"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("outcome", "posted")), fields=["memory"], name="run_unsettled"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                fields=("schedule", "due_at"), name="one_run_when_due"
            ),
        ),
    ]
