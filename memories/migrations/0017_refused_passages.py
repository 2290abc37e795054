from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0016_webhooks"),
    ]

    operations = [
        migrations.AddField(
            model_name="vector",
            name="refusal",
            field=models.TextField(db_default="", default=""),
        ),
    ]
