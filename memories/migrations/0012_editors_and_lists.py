from django.db import migrations, models
from django.db.models import F, Q
from django.db.models.fields.json import KT
from django.db.models.functions import Left, Upper

from awareness.core.migrating import InSteps, Step

_INDEXES = [
    (
        "card",
        models.Index(
            fields=["memory", "kind", "status", "-updated_at"],
            condition=~Q(status="active"),
            name="card_by_status",
        ),
    ),
    (
        "card",
        models.Index(
            fields=["memory", "expires_at"],
            condition=Q(expires_at__isnull=False),
            name="card_expiring",
        ),
    ),
    (
        "card",
        models.Index(
            fields=["memory", "key", "id"],
            condition=Q(live=True, category="page"),
            name="card_page",
        ),
    ),
    (
        "review",
        models.Index(
            fields=["memory", "reason", "-id"], condition=Q(dismissed=False), name="review_open"
        ),
    ),
    (
        "skill",
        models.Index(
            fields=["memory", "status", "-pinned", "-decay_score", "id"], name="skill_listed"
        ),
    ),
    ("relation", models.Index(fields=["memory", "id"], name="relation_newest")),
]
_TOPICS = models.Index(
    F("memory"),
    Upper(Left(KT("metadata__topic"), 256)),
    F("occurred_at"),
    F("id"),
    condition=Q(metadata__has_key="topic"),
    name="event_topic",
)


class Migration(InSteps):
    dependencies = [("memories", "0011_injections")]

    operations = [
        Step(
            "the editors of cards and skills",
            migrations.AddField("card", "editor_id", models.UUIDField(null=True)),
            migrations.AddField("cardversion", "author_id", models.UUIDField(null=True)),
            migrations.AddField("skill", "editor_id", models.UUIDField(null=True)),
        ),
        Step(
            "the indexes of knowledge",
            *(migrations.AddIndex(model, index) for model, index in _INDEXES),
            migrations.RemoveIndex("relation", "relation_of_memory"),
        ),
        Step("the index of topics", migrations.AddIndex("event", _TOPICS)),
    ]
