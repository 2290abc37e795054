import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models

import awareness.core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_initial"),
        ("memories", "0001_initial"),
    ]

    operations = [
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
            ],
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
            ],
            options={
                "verbose_name_plural": "entities",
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
            ],
            managers=[
                ("across_tenants", django.db.models.manager.Manager()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="event",
            name="event_timeline",
        ),
        migrations.AddField(
            model_name="event",
            name="expires_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="event",
            name="kind",
            field=models.CharField(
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
        migrations.AddField(
            model_name="memory",
            name="tended_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="thread",
            name="last_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="event",
            name="scope",
            field=models.CharField(
                choices=[
                    ("timeline", "Timeline"),
                    ("knowledge", "Knowledge"),
                    ("insight_summary", "Insight"),
                ],
                default="timeline",
                max_length=16,
            ),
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
            model_name="thread",
            index=models.Index(
                condition=models.Q(("last_at__isnull", False)),
                fields=["memory", "-last_at", "key"],
                name="thread_newest",
            ),
        ),
        migrations.AddField(
            model_name="card",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="card",
            name="superseded_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="memories.card",
            ),
        ),
        migrations.AddField(
            model_name="card",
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
            model_name="cardversion",
            name="card",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memories.card"
            ),
        ),
        migrations.AddField(
            model_name="cardversion",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="cardversion",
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
            model_name="daycount",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="daycount",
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
            model_name="entity",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="entity",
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
            model_name="relation",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="relation",
            name="source",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.entity",
            ),
        ),
        migrations.AddField(
            model_name="relation",
            name="target",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memories.entity"
            ),
        ),
        migrations.AddField(
            model_name="relation",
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
            model_name="review",
            name="card",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.card",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="other",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.card",
            ),
        ),
        migrations.AddField(
            model_name="review",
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
            model_name="skill",
            name="memory",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="memories.memory",
            ),
        ),
        migrations.AddField(
            model_name="skill",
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
        migrations.AddIndex(
            model_name="cardversion",
            index=models.Index(fields=["memory", "session_id"], name="version_session"),
        ),
        migrations.AddConstraint(
            model_name="daycount",
            constraint=models.UniqueConstraint(
                fields=("memory", "day", "stripe"), name="one_count_per_stripe"
            ),
        ),
        migrations.AddConstraint(
            model_name="entity",
            constraint=models.UniqueConstraint(
                fields=("memory", "folded_name"), name="one_entity_per_name"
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
    ]
