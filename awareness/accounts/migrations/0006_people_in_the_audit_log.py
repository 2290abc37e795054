from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0005_bound_and_personal_keys")]

    operations = [
        migrations.AddField("auditentry", "target_user_id", models.UUIDField(null=True)),
        migrations.AddIndex(
            "auditentry", models.Index(fields=["workspace", "-id"], name="audit_latest")
        ),
        migrations.AddIndex(
            "auditentry",
            models.Index(fields=["workspace", "target_id", "action"], name="audit_of_target"),
        ),
        migrations.AddField("devicegrant", "wanted_memory_id", models.UUIDField(null=True)),
        migrations.AddField(
            "invitation", "email", models.EmailField(db_default="", default="", max_length=254)
        ),
        migrations.AddField(
            "user", "closed_a_workspace", models.BooleanField(db_default=False, default=False)
        ),
    ]
