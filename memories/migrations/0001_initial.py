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
                ("tended_at", models.DateTimeField(default=django.utils.timezone.now)),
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
            name="Card",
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
                ("title", models.TextField()),
                ("summary", models.TextField()),
                ("category", models.TextField()),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("details", models.JSONField(default=dict)),
                ("metadata", models.JSONField(default=dict)),
                ("effective_at", models.DateTimeField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("event", "Event"),
                            ("card", "Card"),
                            ("risk", "Risk"),
                            ("flag", "Flag"),
                            ("skill", "Skill"),
                        ],
                        default="card",
                        max_length=8,
                    ),
                ),
                ("key", models.CharField(default="", max_length=255)),
                ("external_id", models.CharField(default="", max_length=255)),
                ("fingerprint", models.UUIDField(db_index=True)),
                ("version", models.IntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("open", "Open"),
                            ("in_progress", "In Progress"),
                            ("noted", "Noted"),
                            ("mitigated", "Mitigated"),
                            ("resolved", "Resolved"),
                            ("acknowledged", "Acknowledged"),
                            ("archived", "Archived"),
                            ("superseded", "Superseded"),
                            ("dropped", "Dropped"),
                        ],
                        default="active",
                        max_length=16,
                    ),
                ),
                ("live", models.BooleanField(default=True)),
                ("pinned", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(null=True)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("salience", models.FloatField(default=0)),
                ("salience_parts", models.JSONField(default=dict)),
                ("scored_at", models.DateTimeField(null=True)),
                ("use_count", models.IntegerField(default=0)),
                ("last_used_at", models.DateTimeField(null=True)),
                (
                    "superseded_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.card",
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
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("event", "Event"),
                            ("card", "Card"),
                            ("risk", "Risk"),
                            ("flag", "Flag"),
                            ("skill", "Skill"),
                        ],
                        default="event",
                        max_length=8,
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
                        choices=[
                            ("timeline", "Timeline"),
                            ("knowledge", "Knowledge"),
                            ("insight_summary", "Insight"),
                        ],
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
                ("expires_at", models.DateTimeField(null=True)),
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
            name="Entity",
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
                ("folded_name", models.TextField()),
                ("entity_type", models.TextField(default="")),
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
            options={
                "verbose_name_plural": "entities",
            },
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="DayCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("stripe", models.SmallIntegerField()),
                ("events", models.IntegerField()),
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
            name="CardVersion",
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
                ("title", models.TextField()),
                ("summary", models.TextField()),
                ("category", models.TextField()),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("details", models.JSONField(default=dict)),
                ("metadata", models.JSONField(default=dict)),
                ("effective_at", models.DateTimeField()),
                ("number", models.IntegerField()),
                (
                    "card",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.card",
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
            name="Relation",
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
                ("predicate", models.CharField(max_length=255)),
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
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.entity",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.entity",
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
            name="Review",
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
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("contradiction", "Contradiction"),
                            ("duplicate", "Duplicate"),
                            ("stale", "Stale"),
                        ],
                        max_length=16,
                    ),
                ),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "card",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.card",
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
                (
                    "other",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memories.card",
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
            name="Skill",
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
                ("name", models.TextField()),
                ("name_digest", models.UUIDField()),
                ("summary", models.TextField(default="")),
                ("methods", models.JSONField(default=list)),
                ("trigger_conditions", models.JSONField(default=list)),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "pitfalls",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "verification",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "source_card_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), default=list, size=None
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("needs_review", "Needs Review"),
                            ("archived", "Archived"),
                        ],
                        default="active",
                        max_length=16,
                    ),
                ),
                ("pinned", models.BooleanField(default=False)),
                ("confidence", models.FloatField(default=0.7)),
                ("failures_in_a_row", models.IntegerField(default=0)),
                ("usage_count", models.IntegerField(default=0)),
                ("last_used_at", models.DateTimeField(null=True)),
                ("decay_score", models.FloatField(default=1)),
                ("decayed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                ("last_at", models.DateTimeField(null=True)),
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
        migrations.AddConstraint(
            model_name="entity",
            constraint=models.UniqueConstraint(
                fields=("memory", "folded_name"), name="one_entity_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="daycount",
            constraint=models.UniqueConstraint(
                fields=("memory", "day", "stripe"), name="one_count_per_stripe"
            ),
        ),
        migrations.AddIndex(
            model_name="cardversion",
            index=models.Index(fields=["memory", "session_id"], name="version_session"),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(fields=["memory", "kind", "-updated_at"], name="card_newest"),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(("live", True)),
                fields=["memory", "kind", "-salience", "-id"],
                name="card_salient",
            ),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(("live", True)),
                fields=["memory", "category", "-salience"],
                name="card_category",
            ),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(("live", True), ("pinned", True)),
                fields=["memory", "id"],
                name="card_pinned",
            ),
        ),
        migrations.AddIndex(
            model_name="card",
            index=models.Index(
                condition=models.Q(("live", True), ("scored_at", None)),
                fields=["memory", "id"],
                name="card_unscored",
            ),
        ),
        migrations.AddConstraint(
            model_name="card",
            constraint=models.UniqueConstraint(
                condition=models.Q(("live", True), models.Q(("key", ""), _negated=True)),
                fields=("memory", "key", "user_id"),
                name="one_live_card_per_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="card",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("memory", "external_id"),
                name="one_card_per_external_id",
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
        migrations.AddIndex(
            model_name="relation",
            index=models.Index(fields=["memory"], name="relation_of_memory"),
        ),
        migrations.AddConstraint(
            model_name="relation",
            constraint=models.UniqueConstraint(
                fields=("source", "predicate", "target"), name="one_relation"
            ),
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["memory", "reason"], name="review_reason"),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                fields=("card", "other"), name="one_review_per_pair", nulls_distinct=False
            ),
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(
                fields=("memory", "name_digest"), name="one_skill_per_name"
            ),
        ),
        migrations.AddIndex(
            model_name="thread",
            index=models.Index(
                condition=models.Q(("last_at__isnull", False)),
                fields=["memory", "-last_at", "key"],
                name="thread_newest",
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
            index=models.Index(
                fields=["memory", "kind", "occurred_at", "id"], name="event_timeline"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("event_type", "context_checkpoint")),
                fields=["memory", "occurred_at", "id"],
                name="event_checkpoint",
            ),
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
