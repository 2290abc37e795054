from django.db import migrations, models

from awareness.core.migrating import InSteps, KeyByWorkspace, Step


class Migration(InSteps):
    dependencies = [("billing", "0003_standing")]

    operations = [
        Step("usage", KeyByWorkspace("usage")),
        Step("monthly totals", KeyByWorkspace("monthtotal")),
        Step("warnings", KeyByWorkspace("sentwarning")),
        Step(
            "subscriptions",
            migrations.RemoveConstraint("account", "one_account_per_customer"),
            migrations.AddIndex(
                "account",
                models.Index(
                    fields=["customer_id"],
                    condition=~models.Q(customer_id=""),
                    name="account_of_customer",
                ),
            ),
        ),
    ]
