from typing import Any

from django.db import migrations, models
from django.utils import timezone

from awareness.core.ids import new_id
from awareness.core.migrating import KeyByWorkspace
from awareness.core.tenancy import TenantForeignKey


def _table(name: str, fields: list[Any], *, constrained: bool, **options: Any) -> list[Any]:
    unindexed: dict[str, Any] = {"related_name": "+", "db_index": False}
    workspace: Any = models.ForeignKey(
        "accounts.workspace", models.DO_NOTHING, db_constraint=False, **unindexed
    )
    memory = TenantForeignKey(
        "memories.memory", models.CASCADE, db_constraint=constrained, **unindexed
    )
    created = migrations.CreateModel(
        name,
        [*fields, ("workspace", workspace), ("memory", memory)],
        options,
        managers=[("across_tenants", models.Manager())],
    )
    return [created, KeyByWorkspace(name.lower())]


def _number() -> tuple[str, Any]:
    field: Any = models.BigAutoField(
        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
    )
    return "id", field


_INJECTION = _table(
    "Injection",
    [
        ("id", models.UUIDField(default=new_id, editable=False, primary_key=True, serialize=False)),
        ("request", models.UUIDField(null=True)),
        ("session_id", models.CharField(default="", max_length=255)),
        ("user_id", models.CharField(default="", max_length=255)),
        ("host", models.CharField(default="", max_length=255)),
        ("member_id", models.UUIDField(null=True)),
        ("opening", models.CharField(default="", max_length=16)),
        ("prompt", models.UUIDField(null=True)),
        ("of_files", models.BooleanField(default=False)),
        ("by_sub_agent", models.BooleanField(default=False)),
        ("items", models.JSONField(default=list)),
        ("reminded", models.BooleanField(default=False)),
        ("tokens", models.IntegerField(default=0)),
        ("unheard", models.BooleanField(default=False)),
        ("asked_at", models.DateTimeField(default=timezone.now)),
        ("created_at", models.DateTimeField(default=timezone.now)),
    ],
    constrained=False,
    indexes=[
        models.Index(fields=["memory", "session_id", "asked_at"], name="injection_session"),
        models.Index(fields=["created_at"], name="injection_age"),
    ],
)
_KINDS = [("capture", "Capture"), ("injection", "Injection")]
_HOST_DAY = _table(
    "HostDay",
    [
        _number(),
        ("day", models.DateField()),
        ("host", models.CharField(max_length=255)),
        ("kind", models.CharField(choices=_KINDS, max_length=16)),
        ("times", models.IntegerField()),
        ("tokens", models.BigIntegerField()),
        ("last_at", models.DateTimeField(null=True)),
    ],
    constrained=True,
    constraints=[
        models.UniqueConstraint(
            fields=("memory", "day", "host", "kind", "workspace"), name="one_count_per_host"
        )
    ],
)
_CARD = TenantForeignKey("memories.card", models.CASCADE, related_name="+", db_index=False)
_TOLD_CARD = _table(
    "ToldCard",
    [_number(), ("card", _CARD), ("times", models.IntegerField())],
    constrained=True,
    indexes=[models.Index(fields=["memory", "-times", "card"], name="card_most_told")],
    constraints=[models.UniqueConstraint(fields=("card", "workspace"), name="one_count_per_card")],
)


class Migration(migrations.Migration):
    dependencies = [("memories", "0010_personal_memories")]

    operations = [*_INJECTION, *_HOST_DAY, *_TOLD_CARD]
