from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models
from django.utils import timezone

from awareness.core.ids import new_id
from awareness.core.migrating import KeyByWorkspace
from awareness.core.tenancy import TenantForeignKey


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0005_bound_and_personal_keys"),
        ("memories", "0010_personal_memories"),
    ]

    operations = [
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("arriving", "Arriving"),
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("stopped", "Stopped"),
                        ],
                        default="arriving",
                        max_length=8,
                    ),
                ),
                ("title", models.TextField()),
                ("dry_run", models.BooleanField()),
                ("zone", models.TextField()),
                ("created_at", models.DateTimeField(default=timezone.now)),
                ("touched_at", models.DateTimeField(default=timezone.now)),
                ("fingerprint", models.UUIDField()),
                ("listing", models.BinaryField()),
                (
                    "unreadable",
                    ArrayField(base_field=models.IntegerField(), default=list, size=None),
                ),
                ("size", models.BigIntegerField()),
                ("received", models.BigIntegerField(default=0)),
                ("attempts", models.IntegerField(default=0)),
                ("per_cent", models.SmallIntegerField(default=0)),
                ("report", models.JSONField(default=dict)),
                ("stopped_because", models.TextField(default="")),
                (
                    "member",
                    TenantForeignKey(
                        on_delete=models.CASCADE, related_name="+", to="accounts.member"
                    ),
                ),
                (
                    "memory",
                    TenantForeignKey(
                        db_index=False,
                        on_delete=models.CASCADE,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=models.DO_NOTHING,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            managers=[
                ("across_tenants", models.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="UploadPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.BigIntegerField()),
                ("sealed", models.BinaryField()),
                (
                    "memory",
                    TenantForeignKey(
                        db_index=False,
                        on_delete=models.CASCADE,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
                (
                    "upload",
                    TenantForeignKey(
                        db_index=False,
                        on_delete=models.CASCADE,
                        related_name="+",
                        to="archive.upload",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=models.DO_NOTHING,
                        related_name="+",
                        to="accounts.workspace",
                    ),
                ),
            ],
            managers=[
                ("across_tenants", models.Manager()),
            ],
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(fields=["memory", "member", "-created_at"], name="upload_newest"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(fields=["touched_at"], name="upload_oldest"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(
                condition=models.Q(("state__in", ["arriving", "waiting", "running"])),
                fields=["workspace"],
                name="upload_unfinished",
            ),
        ),
        migrations.AddConstraint(
            model_name="uploadpart",
            constraint=models.UniqueConstraint(
                fields=("upload", "start", "workspace"), name="one_part_per_start"
            ),
        ),
        KeyByWorkspace("upload"),
        KeyByWorkspace("uploadpart"),
    ]
