from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("squads", "0006_task_vectors")]

    operations = [
        *(
            migrations.AddField(
                "entry", name, models.CharField(db_default="", default="", max_length=255)
            )
            for name in ("session_id", "user_id")
        ),
        *(
            migrations.AddField(
                model, "traced", models.BooleanField(db_default=False, default=True)
            )
            for model in ("schedule", "task")
        ),
    ]
