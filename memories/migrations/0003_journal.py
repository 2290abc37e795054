from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_suspension"),
        ("memories", "0002_unindexed_events"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("metadata__has_key", "topic")),
                fields=["memory", "occurred_at", "id"],
                name="event_journal",
            ),
        ),
    ]
