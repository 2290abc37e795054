from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memories", "0013_known_paths")]

    operations = [
        migrations.AddField(model, "editors", models.JSONField(default=dict, db_default={}))
        for model in ("card", "skill")
    ]
