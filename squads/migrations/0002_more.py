from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("squads", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="task",
            name="result_event_id",
            field=models.UUIDField(null=True),
        ),
    ]
