"""Secrets and signatures, as the Standard Webhooks specification has them."""

import hmac
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import datetime

from django.utils.crypto import get_random_string

from awareness.core import encryption
from memories.models import Delivery, Webhook

_PREFIX = "whsec_"


def new_secret() -> str:
    """Letters and digits are base 64 too, and need no quoting wherever the secret is pasted."""
    return _PREFIX + get_random_string(48)


def headers_for(webhook: Webhook, delivery: Delivery, body: bytes, now: datetime) -> dict[str, str]:
    """Raises MissingKey."""
    message_id, sent = str(delivery.message_id), str(int(now.timestamp()))
    signed = f"{message_id}.{sent}.".encode() + body
    signatures = [_signature(webhook.encrypted_secret, signed)]
    former, until = webhook.encrypted_former_secret, webhook.former_secret_until
    if former and until and now < until:
        # The loss of its key may be why it was replaced.
        with suppress(encryption.MissingKey):
            signatures.append(_signature(former, signed))
    return {
        "webhook-id": message_id,
        "webhook-timestamp": sent,
        "webhook-signature": " ".join(signatures),
    }


def _signature(encrypted_secret: bytes | memoryview, signed: bytes) -> str:
    key = b64decode(encryption.decrypt_bytes(encrypted_secret).decode().removeprefix(_PREFIX))
    return "v1," + b64encode(hmac.digest(key, signed, "sha256")).decode()
