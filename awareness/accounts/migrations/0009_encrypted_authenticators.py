from typing import Any

from django.db import migrations

from awareness.accounts.authenticators import encrypt_plain
from awareness.core.encryption import has_the_servers_key


def encrypt(apps: Any, _: Any) -> None:
    # Under a made-up key they would be lost. The worker then encrypts them instead.
    if has_the_servers_key():
        encrypt_plain(apps.get_model("mfa", "Authenticator"))


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0008_minters_and_retention"),
        ("mfa", "0003_authenticator_type_uniq"),
    ]

    operations = [migrations.RunPython(encrypt)]
