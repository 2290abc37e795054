from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import migrations, models

from awareness.core.migrating import InSteps, Step

_COLUMNS: dict[str, models.Field] = {
    "files": ArrayField(models.TextField(), default=list, db_default=[]),
    "commit": models.TextField(default="", db_default=""),
    "branch": models.TextField(default="", db_default=""),
    "citations": models.JSONField(null=True),
}
_BY_FILE = GinIndex(fields=["files"], condition=~models.Q(files=[]), name="event_files")
_REASONS = [(x, x.title()) for x in ("contradiction", "duplicate", "stale", "citation")]


class Migration(InSteps):
    dependencies = [("memories", "0007_lineage")]

    operations = [
        Step(
            "events' files and citations",
            *(migrations.AddField("event", name, field) for name, field in _COLUMNS.items()),
            migrations.AlterField(
                "review", "reason", models.CharField(max_length=16, choices=_REASONS)
            ),
        ),
        Step("the index of files", migrations.AddIndex("event", _BY_FILE)),
    ]
