from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_people_in_the_audit_log"),
    ]

    operations = [
        migrations.AddField(
            model_name="apikey",
            name="client_destination",
            field=models.CharField(db_default="", default="", max_length=255),
        ),
        migrations.AddField(
            model_name="apikey",
            name="client_id",
            field=models.CharField(db_default="", default="", max_length=255),
        ),
        migrations.AddIndex(
            model_name="apikey",
            index=models.Index(
                condition=models.Q(("client_id", ""), _negated=True),
                fields=["client_id"],
                name="grants_of_client",
            ),
        ),
    ]
