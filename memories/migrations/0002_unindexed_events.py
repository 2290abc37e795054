from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="event",
            name="indexed",
            field=models.BooleanField(db_default=True, default=True),
        ),
    ]
