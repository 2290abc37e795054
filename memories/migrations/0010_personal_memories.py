from django.db import migrations, models

from awareness.core.migrating import ConstrainInWorkspace
from awareness.core.tenancy import TenantForeignKey


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_bound_and_personal_keys"),
        ("memories", "0009_notes_and_commits"),
        # It keys the table of memories, and would constrain the new column a second time.
        ("squads", "0005_workspace_in_keys"),
    ]

    operations = [
        migrations.AddField(
            "memory",
            "member",
            TenantForeignKey(
                "accounts.member", models.DO_NOTHING, null=True, related_name="+", db_index=False
            ),
        ),
        ConstrainInWorkspace("memory", "member"),
        migrations.AddConstraint(
            "memory",
            models.UniqueConstraint(fields=("member", "workspace"), name="one_memory_per_member"),
        ),
    ]
