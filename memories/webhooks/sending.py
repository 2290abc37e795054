"""Make one attempt at a delivery. Nothing here touches the database."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from email.utils import parsedate_to_datetime

from django.utils import timezone

from awareness.core import encryption, outbound
from awareness.core.cleaning import dump_json
from memories.models import Delivery, Webhook
from memories.webhooks import signing

SECONDS = 15
LONGEST_PAUSE = timedelta(hours=1)
_HEADERS = {"Content-Type": "application/json", "User-Agent": "Awareness-Webhooks"}
_NO_KEY = (
    "The server has lost the key that this webhook is encrypted under. Ask whoever runs it, or "
    "give the webhook its address again and a new secret."
)


@dataclass(frozen=True)
class Outcome:
    status: int | None = None
    # Empty after a success.
    error: str = ""
    # How long the receiver has asked to be left alone.
    pause: timedelta = timedelta()


async def attempt(webhook: Webhook, delivery: Delivery) -> Outcome:
    body = dump_json(delivery.payload).encode()
    try:
        url = encryption.decrypt_bytes(webhook.encrypted_url).decode()
        headers = _HEADERS | signing.headers_for(webhook, delivery, body, timezone.now())
        reply = await outbound.request("POST", url, seconds=SECONDS, headers=headers, content=body)
    except encryption.MissingKey:
        return Outcome(error=_NO_KEY)
    except outbound.Failure as failure:
        return Outcome(error=str(failure))
    if 200 <= reply.status < 300:
        return Outcome(reply.status)
    error = f"The receiver answered {reply.status}."
    if 300 <= reply.status < 400:
        error += " Redirects are not followed, so give the webhook the final address."
    return Outcome(reply.status, error, _pause(reply.headers.get("Retry-After", "")))


def _pause(retry_after: str) -> timedelta:
    """The header gives seconds or a date."""
    asked = timedelta()
    with suppress(ValueError, TypeError, OverflowError):
        if retry_after.isdecimal():
            asked = timedelta(seconds=int(retry_after))
        else:
            asked = parsedate_to_datetime(retry_after) - timezone.now()
    return min(max(asked, timedelta()), LONGEST_PAUSE)
