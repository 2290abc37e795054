from django.db import migrations, models
from django.db.migrations.operations.base import Operation
from django.utils import timezone

from awareness.core.ids import new_id
from awareness.core.migrating import InSteps, KeyByWorkspace, Step, replace_unique
from awareness.core.tenancy import TenantForeignKey


def _flag(model: str, name: str, *, stored: bool, new: bool) -> Operation:
    return migrations.AddField(model, name, models.BooleanField(db_default=stored, default=new))


def _external_ids_by_user(model: str) -> list[Operation]:
    fields, named = ("memory", "external_id", "user_id", "workspace"), ~models.Q(external_id="")
    return replace_unique(model, f"one_{model}_per_external_id", fields, condition=named)


_DERIVED = ("card", "cardversion", "entity", "relation", "skill", "skillrevision")
_CONTRIBUTION = migrations.CreateModel(
    name="Contribution",
    fields=[
        ("id", models.UUIDField(default=new_id, editable=False, primary_key=True, serialize=False)),
        (
            "workspace",
            models.ForeignKey(
                "accounts.workspace",
                models.DO_NOTHING,
                related_name="+",
                db_constraint=False,
                db_index=False,
            ),
        ),
        (
            "memory",
            TenantForeignKey("memories.memory", models.CASCADE, related_name="+", db_index=False),
        ),
        ("source_event_id", models.UUIDField(db_index=True, null=True)),
        ("session_id", models.CharField(default="", max_length=255)),
        ("user_id", models.CharField(default="", max_length=255)),
        ("agent_role", models.TextField(default="")),
        ("key_id", models.UUIDField(null=True)),
        ("created_at", models.DateTimeField(default=timezone.now)),
        ("traced", models.BooleanField(db_default=False, default=True)),
        ("kind", models.CharField(max_length=16)),
        ("row_id", models.UUIDField()),
        ("number", models.IntegerField(default=0)),
        ("said", models.JSONField(default=dict)),
        ("is_edit", models.BooleanField(default=False)),
    ],
    options={
        "indexes": [
            models.Index(fields=["row_id"], name="contribution_to_row"),
            models.Index(fields=["memory", "session_id"], name="contribution_session"),
        ]
    },
    managers=[("across_tenants", models.Manager())],
)


class Migration(InSteps):
    dependencies = [("memories", "0006_outdated_events")]

    operations = [
        Step(
            "the sources of knowledge",
            *(_flag(model, "traced", stored=False, new=True) for model in _DERIVED),
            _flag("cardversion", "is_edit", stored=False, new=False),
            _CONTRIBUTION,
            KeyByWorkspace("contribution"),
        ),
        Step(
            "each user's external ids",
            _flag("tombstone", "of_user", stored=True, new=False),
            *_external_ids_by_user("card"),
            *_external_ids_by_user("event"),
        ),
    ]
