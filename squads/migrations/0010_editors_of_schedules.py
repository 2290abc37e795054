from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("squads", "0009_dismissed_failures")]

    operations = [migrations.AddField("schedule", "editor_id", models.UUIDField(null=True))]
