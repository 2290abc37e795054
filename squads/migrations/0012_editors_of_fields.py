from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("squads", "0011_runs_by_file")]

    operations = [
        migrations.AddField("schedule", "editors", models.JSONField(default=dict, db_default={}))
    ]
