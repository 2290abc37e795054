from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("squads", "0008_runs_and_stages"),
    ]

    operations = [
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
                    ("dismissed", "Dismissed"),
                    ("commented", "Commented"),
                    ("blockers_changed", "Blockers Changed"),
                    ("deleted", "Deleted"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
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
                    ("dismissed", "Dismissed"),
                    ("merged", "Merged"),
                ],
                db_default="",
                default="",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="entry",
            name="task_id",
            field=models.UUIDField(),
        ),
        migrations.AlterField(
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
                    ("dismissed", "Dismissed"),
                    ("merged", "Merged"),
                ],
                db_default="",
                default="",
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["task_id", "number"], name="entry_of_task"),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(
                    ("status__in", ["blocked", "failed"]),
                    models.Q(("stage__in", ["cancelled", "dismissed"]), _negated=True),
                ),
                fields=["memory", "-stage", "-updated_at", "id"],
                name="task_need",
            ),
        ),
        migrations.AddIndex(
            model_name="task",
            index=models.Index(
                condition=models.Q(("depends_on", []), _negated=True),
                fields=["memory", "-finished_at", "priority", "id"],
                name="task_dependent",
            ),
        ),
    ]
