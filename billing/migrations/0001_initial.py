import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0002_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("memory_id", models.UUIDField()),
                ("actor_id", models.UUIDField()),
                ("share", models.IntegerField()),
                ("writes", models.BigIntegerField()),
                ("recalls", models.BigIntegerField()),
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
                        fields=["id"],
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
