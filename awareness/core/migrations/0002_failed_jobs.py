from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="FailedJob",
            fields=[
                ("name", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("error", models.CharField(max_length=255)),
                ("failures", models.IntegerField(default=1)),
                ("failed_at", models.DateTimeField()),
            ],
        ),
    ]
