from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models
from django.utils import timezone

from awareness.core.ids import new_id
from awareness.core.migrating import KeyByWorkspace
from awareness.core.tenancy import TenantForeignKey


class Migration(migrations.Migration):
    dependencies = [("memories", "0007_lineage"), ("squads", "0007_lineage")]

    operations = [
        migrations.CreateModel(
            name="TaskRun",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("source_event_id", models.UUIDField(db_index=True, null=True)),
                ("session_id", models.CharField(default="", max_length=255)),
                ("user_id", models.CharField(default="", max_length=255)),
                ("agent_role", models.TextField(default="")),
                ("key_id", models.UUIDField(null=True)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("traced", models.BooleanField(db_default=False, default=True)),
                ("claim", models.IntegerField()),
                ("claim_digest", models.CharField(default="", max_length=64)),
                ("agent", models.TextField(default="")),
                ("machine", models.TextField(default="")),
                ("branch", models.TextField(default="")),
                ("commit", models.TextField(default="")),
                ("merge_commit", models.TextField(default="")),
                ("merges", models.BooleanField(default=False)),
                ("commits", ArrayField(base_field=models.TextField(), default=list)),
                ("files", ArrayField(base_field=models.TextField(), default=list)),
                ("last_check", models.JSONField(default=dict)),
                ("attempts", models.IntegerField(default=0)),
                ("answer", models.TextField(default="")),
                ("denied", ArrayField(base_field=models.TextField(), default=list)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cost", models.FloatField(default=0)),
                ("log", models.TextField(default="")),
                ("log_received", models.BigIntegerField(default=0)),
                ("log_dropped", models.BigIntegerField(default=0)),
                ("size", models.IntegerField(default=0)),
                ("forgotten", models.BooleanField(default=False)),
            ],
            managers=[
                ("across_tenants", models.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("process_id", models.UUIDField()),
                ("roles", ArrayField(base_field=models.TextField(), default=list)),
                ("acts_as", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                ("machine", models.TextField(default="")),
                ("merges", models.BooleanField(default=False)),
                ("only_from", ArrayField(base_field=models.UUIDField(), default=list)),
                ("first_seen", models.DateTimeField()),
                ("last_seen", models.DateTimeField()),
            ],
            managers=[
                ("across_tenants", models.Manager()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="entry",
            name="entry_reopening",
        ),
        migrations.AddField(
            model_name="entry",
            name="stage",
            field=models.CharField(
                blank=True,
                choices=[
                    ("running", "Running"),
                    ("checking", "Checking"),
                    ("merging", "Merging"),
                    ("landing", "Landing"),
                    ("review", "Review"),
                    ("question", "Question"),
                    ("unmerged", "Unmerged"),
                    ("cancelled", "Cancelled"),
                    ("merged", "Merged"),
                ],
                db_default="",
                default="",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="awaits_merge",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="task",
            name="branch",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="task",
            name="commit",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="task",
            name="for_role",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="task",
            name="review",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="task",
            name="stage",
            field=models.CharField(
                blank=True,
                choices=[
                    ("running", "Running"),
                    ("checking", "Checking"),
                    ("merging", "Merging"),
                    ("landing", "Landing"),
                    ("review", "Review"),
                    ("question", "Question"),
                    ("unmerged", "Unmerged"),
                    ("cancelled", "Cancelled"),
                    ("merged", "Merged"),
                ],
                db_default="",
                default="",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="task",
            name="touches",
            field=ArrayField(base_field=models.TextField(), db_default=[], default=list),
        ),
        migrations.AlterField(
            model_name="entry",
            name="action",
            field=models.CharField(
                choices=[
                    ("created", "Created"),
                    ("edited", "Edited"),
                    ("claimed", "Claimed"),
                    ("started", "Started"),
                    ("renewed", "Renewed"),
                    ("advanced", "Advanced"),
                    ("noted", "Noted"),
                    ("handed_off", "Handed Off"),
                    ("finished", "Finished"),
                    ("reopened", "Reopened"),
                    ("lapsed", "Lapsed"),
                    ("attested", "Attested"),
                    ("approved", "Approved"),
                    ("rejected", "Rejected"),
                    ("cancelled", "Cancelled"),
                    ("retried", "Retried"),
                    ("commented", "Commented"),
                    ("blockers_changed", "Blockers Changed"),
                    ("deleted", "Deleted"),
                ],
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(
                    ("action__in", ["reopened", "rejected", "retried", "commented"])
                ),
                fields=["memory", "task_id", "number"],
                name="entry_for_next_holder",
            ),
        ),
        migrations.AddField(
            model_name="taskrun",
            name="memory",
            field=TenantForeignKey(
                db_index=False, on_delete=models.CASCADE, related_name="+", to="memories.memory"
            ),
        ),
        migrations.AddField(
            model_name="taskrun",
            name="task",
            field=TenantForeignKey(
                db_index=False, on_delete=models.CASCADE, related_name="+", to="squads.task"
            ),
        ),
        migrations.AddField(
            model_name="taskrun",
            name="workspace",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=models.DO_NOTHING,
                related_name="+",
                to="accounts.workspace",
            ),
        ),
        migrations.AddField(
            model_name="worker",
            name="memory",
            field=TenantForeignKey(
                db_index=False, on_delete=models.CASCADE, related_name="+", to="memories.memory"
            ),
        ),
        migrations.AddField(
            model_name="worker",
            name="workspace",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=models.DO_NOTHING,
                related_name="+",
                to="accounts.workspace",
            ),
        ),
        migrations.AddIndex(
            model_name="taskrun",
            index=models.Index(fields=["memory", "task", "claim"], name="task_run_of_memory"),
        ),
        migrations.AddConstraint(
            model_name="taskrun",
            constraint=models.UniqueConstraint(
                fields=("task", "claim", "workspace"), name="one_run_per_claim"
            ),
        ),
        migrations.AddConstraint(
            model_name="worker",
            constraint=models.UniqueConstraint(
                fields=("memory", "process_id", "workspace"), name="one_worker_per_process"
            ),
        ),
        KeyByWorkspace("taskrun"),
        KeyByWorkspace("worker"),
    ]
