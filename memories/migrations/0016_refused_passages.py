from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0015_labelled_events"),
    ]

    operations = [
        migrations.AddField(
            model_name="vector",
            name="refusal",
            field=models.TextField(db_default="", default=""),
        ),
    ]
