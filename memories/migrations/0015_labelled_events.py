from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0014_editors_of_fields"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(
                    ("agent_role", ""),
                    ("scope", "timeline"),
                    ("tags", []),
                    ("user_id", ""),
                    _negated=True,
                ),
                fields=["memory", "scope", "agent_role", "user_id"],
                name="event_labelled",
            ),
        ),
    ]
