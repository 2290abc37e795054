import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("billing", "0004_workspace_in_keys")]

    operations = [
        migrations.AddField(
            model_name="account",
            name="former_plan",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="billing.plan",
            ),
        ),
    ]
