from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_workspace_in_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="apikey",
            name="only_user_id",
            field=models.CharField(db_default="", default="", max_length=255),
        ),
        migrations.AddField(
            model_name="apikey",
            name="personal",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="devicegrant",
            name="personal",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
