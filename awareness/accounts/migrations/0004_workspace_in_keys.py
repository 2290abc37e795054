from django.db import migrations, models

from awareness.core.migrating import InSteps, KeyByWorkspace, Step, link

PLACE_APPROVED_GRANTS = """
UPDATE accounts_devicegrant g SET workspace_id = m.workspace_id
FROM accounts_member m WHERE m.id = g.approved_by_id
"""
OF_A_GRANT = {
    "approved_by": "accounts.member",
    "key": "accounts.apikey",
    "memory": "memories.memory",
}


def unique_digest(model: str, name: str) -> list[migrations.operations.base.Operation]:
    constraint = models.UniqueConstraint(fields=("digest", "workspace"), name=name)
    return [
        migrations.AlterField(model, "digest", models.CharField(max_length=64)),
        migrations.AddConstraint(model, constraint),
    ]


class Migration(InSteps):
    dependencies = [("accounts", "0003_suspension"), ("memories", "0004_workspace_in_keys")]

    operations = [
        Step(
            "device sign-ins",
            migrations.AddField(
                "devicegrant",
                "workspace",
                models.ForeignKey(
                    "accounts.workspace", models.CASCADE, null=True, related_name="+"
                ),
            ),
            *(
                link("devicegrant", name, to, models.DO_NOTHING, null=True, db_constraint=False)
                for name, to in OF_A_GRANT.items()
            ),
        ),
        Step("approved sign-ins", migrations.RunSQL(PLACE_APPROVED_GRANTS, migrations.RunSQL.noop)),
        Step(
            "members and keys",
            link("invitation", "invited_by", "accounts.member"),
            link("apikey", "member", "accounts.member"),
            link("apikey", "memory", "memories.memory", null=True),
            link("apikey", "default_memory", "memories.memory", models.SET_NULL, null=True),
            *unique_digest("invitation", "one_invitation_per_digest"),
            *unique_digest("apikey", "one_key_per_digest"),
            *map(KeyByWorkspace, ("member", "invitation", "apikey")),
        ),
        Step("the audit log", KeyByWorkspace("auditentry")),
    ]
