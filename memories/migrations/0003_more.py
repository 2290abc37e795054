import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models

import awareness.core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_initial"),
        ("memories", "0002_knowledge"),
    ]

    operations = [
        migrations.CreateModel(
            name="SkillRevision",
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
                    "skill",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.skill",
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
                "abstract": False,
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
    ]
