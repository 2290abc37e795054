"""Keep authenticators' secrets, and the seeds of recovery codes, encrypted in allauth's table."""

from typing import Any

from allauth.mfa.adapter import DefaultMFAAdapter
from django.db import transaction

from awareness.core import encryption

# Of an authenticator's `data`.
SECRET_MEMBERS = ("secret", "seed")


class EncryptingAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        """What version 0.1.0 stored keeps working until `encrypt_plain` has reached it."""
        is_encrypted = encrypted_text.startswith(encryption.TOKEN_PREFIX)
        return encryption.decrypt(encrypted_text) if is_encrypted else encrypted_text


@transaction.atomic
def encrypt_plain(model: Any) -> None:
    """It takes the model, since a migration calls it too."""
    for name in SECRET_MEMBERS:
        holding = model.objects.select_for_update().filter(data__has_key=name)
        for row in holding.exclude(**{f"data__{name}__startswith": encryption.TOKEN_PREFIX}):
            row.data[name] = encryption.encrypt(row.data[name])
            row.save(update_fields=["data"])
