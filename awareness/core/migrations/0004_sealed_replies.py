from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("core", "0003_workspace_in_keys")]

    operations = [
        migrations.AddField("idempotencyrecord", "memory_id", models.UUIDField(null=True)),
        migrations.AddField("idempotencyrecord", "receipt", models.BinaryField(null=True)),
        migrations.AddField("idempotencyrecord", "reply", models.BinaryField(null=True)),
        migrations.AddIndex(
            "idempotencyrecord",
            models.Index(
                fields=["workspace", "memory_id"],
                condition=models.Q(reply__isnull=False),
                name="replies_with_text",
            ),
        ),
    ]
