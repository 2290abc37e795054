from django.db import migrations, models

from awareness.core.migrating import InSteps, Step

_COMMITS = models.Index(
    fields=["memory", "occurred_at"],
    condition=models.Q(event_type="commit", source="git"),
    name="event_commit",
)


class Migration(InSteps):
    dependencies = [("memories", "0008_files_and_citations")]

    operations = [
        Step(
            "the files of notes",
            migrations.AddField("card", "note_file", models.JSONField(default=dict, db_default={})),
        ),
        Step("the index of commits", migrations.AddIndex("event", _COMMITS)),
    ]
