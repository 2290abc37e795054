from django.db import migrations, models

from awareness.core.migrating import KeyByWorkspace
from awareness.core.tenancy import TenantForeignKey


class Migration(migrations.Migration):
    dependencies = [("squads", "0005_workspace_in_keys")]

    operations = [
        migrations.CreateModel(
            name="TaskVector",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.TextField(default="")),
                ("text", models.TextField(default="")),
            ],
            managers=[
                ("across_tenants", models.Manager()),
            ],
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("action", "reopened")),
                fields=["memory", "task_id", "number"],
                name="entry_reopening",
            ),
        ),
        migrations.AddField(
            model_name="taskvector",
            name="memory",
            field=TenantForeignKey(
                db_index=False, on_delete=models.CASCADE, related_name="+", to="memories.memory"
            ),
        ),
        migrations.AddField(
            model_name="taskvector",
            name="task",
            field=TenantForeignKey(
                db_index=False, on_delete=models.CASCADE, related_name="+", to="squads.task"
            ),
        ),
        migrations.AddField(
            model_name="taskvector",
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
            model_name="taskvector",
            index=models.Index(fields=["memory", "task"], name="task_vector_of_memory"),
        ),
        migrations.AddIndex(
            model_name="taskvector",
            index=models.Index(
                condition=models.Q(("model", "")), fields=["id"], name="task_vector_empty"
            ),
        ),
        migrations.AddConstraint(
            model_name="taskvector",
            constraint=models.UniqueConstraint(
                fields=("task", "workspace"), name="one_vector_per_task"
            ),
        ),
        KeyByWorkspace("taskvector"),
    ]
