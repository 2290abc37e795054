import django.utils.timezone
from django.db import migrations, models

from awareness.core.tenancy import TenantForeignKey

# The audit log has always said which key minted which.
FIND_MINTERS = """
UPDATE accounts_apikey k SET minted_by_id = e.key_id FROM accounts_auditentry e
WHERE e.workspace_id = k.workspace_id AND e.target_id = k.id AND e.action = 'key.create'
  AND e.key_id IS NOT NULL
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0007_oauth_grants")]

    operations = [
        migrations.AddField("workspace", "retention_days", models.IntegerField(null=True)),
        migrations.AddField("auditentry", "number", models.IntegerField(null=True)),
        migrations.AddField(
            "apikey",
            "minted_by",
            TenantForeignKey(
                "accounts.apikey",
                models.DO_NOTHING,
                null=True,
                related_name="+",
                db_constraint=False,
            ),
        ),
        migrations.CreateModel(
            "AccountEntry",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("action", models.CharField(max_length=64)),
                ("user_id", models.UUIDField()),
                ("target_user_id", models.UUIDField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={"verbose_name_plural": "account entries"},
        ),
        migrations.RunSQL(FIND_MINTERS, migrations.RunSQL.noop),
    ]
