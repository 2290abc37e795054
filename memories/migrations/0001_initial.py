import django.contrib.postgres.fields
import django.contrib.postgres.search
import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
import pgvector.django.halfvec
from django.conf import settings
from django.db import migrations, models

import awareness.core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="Memory",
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
                ("external_id", models.CharField(default="", max_length=255)),
                ("name", models.CharField(max_length=255)),
                ("description", models.TextField(default="")),
                ("custom_type", models.CharField(default="universal", max_length=255)),
                ("config", models.JSONField(default=dict)),
                ("redact_secrets", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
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
                "verbose_name_plural": "memories",
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.IntegerField()),
                ("text", models.TextField()),
                ("text_digest", models.BigIntegerField()),
                ("occurred_at", models.DateTimeField()),
                ("lexemes", django.contrib.postgres.search.SearchVectorField()),
                ("length", models.SmallIntegerField()),
                ("block", models.IntegerField(null=True)),
            ],
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Event",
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
                ("external_id", models.CharField(default="", max_length=255)),
                ("identity", models.UUIDField()),
                ("content", models.TextField()),
                ("size", models.IntegerField()),
                ("title", models.TextField(default="")),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("metadata", models.JSONField(default=dict)),
                (
                    "scope",
                    models.CharField(
                        choices=[("timeline", "Timeline"), ("knowledge", "Knowledge")],
                        default="timeline",
                        max_length=16,
                    ),
                ),
                ("event_type", models.TextField(default="")),
                ("source", models.TextField(default="")),
                ("actor", models.TextField(default="")),
                ("agent_role", models.TextField(default="")),
                ("session_id", models.CharField(default="", max_length=255)),
                ("user_id", models.CharField(default="", max_length=255)),
                ("key_id", models.UUIDField(null=True)),
                ("occurred_at", models.DateTimeField()),
                ("time_supplied", models.BooleanField()),
                ("recorded_at", models.DateTimeField()),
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
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
            ],
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Vector",
            fields=[
                (
                    "passage",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memories.passage",
                    ),
                ),
                ("model", models.TextField(default="")),
                ("embedding", pgvector.django.halfvec.HalfVectorField(null=True)),
                ("draw", models.SmallIntegerField()),
                ("attempts", models.IntegerField(default=0)),
                ("retry_at", models.DateTimeField(null=True)),
            ],
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddField(
            model_name="passage",
            name="event",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="memories.event",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="workspace",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="accounts.workspace",
            ),
        ),
        migrations.CreateModel(
            name="PostingList",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "memory",
                        "lexeme",
                        "block",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("lexeme", models.TextField(db_collation="C")),
                ("block", models.IntegerField()),
                ("entries", models.BinaryField()),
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
                "abstract": False,
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Thread",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField()),
                ("passages", models.IntegerField()),
                ("length", models.BigIntegerField()),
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
        migrations.AddField(
            model_name="passage",
            name="thread",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="memories.thread",
            ),
        ),
        migrations.AddField(
            model_name="event",
            name="thread",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="memories.thread",
            ),
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("identity", models.UUIDField(null=True)),
                ("deleted_at", models.DateTimeField()),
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
            name="SearchState",
            fields=[
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memories.memory",
                    ),
                ),
                ("passages", models.BigIntegerField(default=0)),
                ("threads", models.BigIntegerField(default=0)),
                ("length", models.BigIntegerField(default=0)),
                ("packed", models.BigIntegerField(default=0)),
                ("hnsw_model", models.TextField(default="")),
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
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("workspace", "external_id"),
                name="one_memory_per_external_id",
            ),
        ),
        migrations.AddField(
            model_name="vector",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="vector",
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
            model_name="thread",
            constraint=models.UniqueConstraint(fields=("memory", "key"), name="one_thread_per_key"),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["memory", "block"], name="passage_block"),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(
                condition=models.Q(("block", None)), fields=["memory"], name="passage_unpacked"
            ),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["thread", "position"], name="passage_neighbours"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["memory", "occurred_at", "id"], name="event_timeline"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                fields=["memory", "session_id", "occurred_at"], name="event_session"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["identity"], name="event_identity"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("memory", "external_id"),
                name="one_event_per_external_id",
            ),
        ),
        migrations.AddIndex(
            model_name="tombstone",
            index=models.Index(fields=["memory", "identity"], name="tombstone_identity"),
        ),
        migrations.AddIndex(
            model_name="vector",
            index=models.Index(fields=["memory", "model", "draw"], name="vector_of_memory"),
        ),
        migrations.AddIndex(
            model_name="vector",
            index=models.Index(fields=["model"], name="vector_model"),
        ),
        migrations.AddIndex(
            model_name="vector",
            index=models.Index(
                condition=models.Q(("model", "")),
                fields=["memory", "passage"],
                name="vector_pending",
            ),
        ),
    ]
