import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_initial"),
        ("memories", "0001_initial"),
        ("squads", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Board",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_entry", models.BigIntegerField()),
                ("last_ready", models.BigIntegerField()),
                ("totals", models.JSONField()),
            ],
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("task_id", models.UUIDField(db_index=True)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("created", "Created"),
                            ("edited", "Edited"),
                            ("claimed", "Claimed"),
                            ("started", "Started"),
                            ("renewed", "Renewed"),
                            ("noted", "Noted"),
                            ("handed_off", "Handed Off"),
                            ("finished", "Finished"),
                            ("reopened", "Reopened"),
                            ("lapsed", "Lapsed"),
                            ("attested", "Attested"),
                            ("blockers_changed", "Blockers Changed"),
                            ("deleted", "Deleted"),
                        ],
                        max_length=16,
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
                        max_length=16,
                    ),
                ),
                ("claim", models.IntegerField()),
                ("agent_role", models.TextField(default="")),
                ("actor_id", models.UUIDField(null=True)),
                ("details", models.JSONField(default=dict)),
                ("note_id", models.UUIDField(null=True)),
                ("source_event_id", models.UUIDField(null=True)),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "entries",
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="task",
            name="task_board",
        ),
        migrations.RemoveField(
            model_name="task",
            name="finished",
        ),
        migrations.AddField(
            model_name="task",
            name="blocked_by",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(), default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="claim_digest",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddField(
            model_name="task",
            name="claims",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="task",
            name="depends_on",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(), default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="editor_ids",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(), default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="finished_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="task",
            name="handoff",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="task",
            name="holder_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="task",
            name="lapses",
            field=models.SmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="task",
            name="lease_expires_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="task",
            name="lease_seconds",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="task",
            name="reason",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="task",
            name="verified_by",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="task",
            name="version",
            field=models.IntegerField(default=1),
        ),
        migrations.AddField(
            model_name="task",
            name="visibility",
            field=models.TextField(default=""),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                fields=["memory", "-finished_at", "priority", "id"], name="task_order"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                fields=["memory", "status", "-finished_at", "priority", "id"], name="task_column"
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("blocked_by", []), ("status", "open")),
                fields=["memory", "priority", "id"],
                name="task_ready",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("lease_expires_at__isnull", False)),
                fields=["memory", "lease_expires_at"],
                name="task_lease",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=django.contrib.postgres.indexes.GinIndex(
                fastupdate=False, fields=["depends_on"], name="task_dependents"
            ),
        ),
        migrations.AddConstraint(
            model_name="task",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("lease_expires_at", None),
                    ("status__in", ["claimed", "doing"]),
                    _connector="OR",
                ),
                name="lease_only_under_way",
            ),
        ),
        migrations.AddField(
            model_name="board",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="board",
            name="workspace",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="accounts.workspace",
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="workspace",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="accounts.workspace",
            ),
        ),
        migrations.AddConstraint(
            model_name="board",
            constraint=models.UniqueConstraint(fields=("memory",), name="one_board_per_memory"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("note_id__isnull", False)),
                fields=["note_id"],
                name="entry_note_id",
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("source_event_id__isnull", False)),
                fields=["source_event_id"],
                name="entry_source_event_id",
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(
                fields=("memory", "number"), name="one_entry_per_number"
            ),
        ),
    ]
