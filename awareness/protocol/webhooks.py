"""Webhooks and their deliveries as clients send and read them."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any, NotRequired, TypedDict

import httpx
from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework.exceptions import ValidationError

from awareness.core import outbound
from awareness.core.timestamps import timestamp, timestamp_or_none
from awareness.protocol.fields import Choice, Flag, Input, Strings, Text
from awareness.protocol.listing import ListInput
from memories.models import Delivery, Topic, Webhook
from memories.models.webhooks import Payload

URL_CHARS = 2000
SHOWN_BEFORE = "This was done before, and a secret is shown only once. Ask for a new secret."


class Address(Text):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=URL_CHARS, help_text="Where each event is posted.", **options)

    def to_internal_value(self, data: Any) -> str:
        text: str = super().to_internal_value(data)
        with suppress(httpx.InvalidURL, UnicodeError):
            url = httpx.URL(text)
            if url.userinfo:
                raise ValidationError("must not hold a user or a password. Check the signature.")
            if outbound.is_requestable(url) and " " not in text:
                return text
        raise ValidationError("must be a whole address, as in https://example.com/hooks.")


@extend_schema_field({"type": "array", "items": {"type": "string", "enum": Topic.values}})
class Topics(Strings):
    def __init__(self, **options: Any) -> None:
        super().__init__(most=50, **options)

    def to_internal_value(self, data: Any) -> list[str]:
        named = {each.lower() for each in super().to_internal_value(data)}
        if not named or not named.issubset(Topic.values):
            raise ValidationError(f"must be one or more of {', '.join(Topic.values)}.")
        return [each for each in Topic.values if each in named]


class WebhookInput(Input):
    url = Address(required=True)
    events = Topics(default=Topic.values, help_text="All of them by default.")
    active = Flag(default=True)


class WebhookChangeInput(Input):
    url = Address()
    events = Topics()
    active = Flag(help_text="Switch it on or off.").or_none()


class DeliveryListInput(ListInput):
    state = Choice(Delivery.State.values, required=False)


class WebhookReply(TypedDict):
    id: str
    url: str
    events: list[str]
    active: bool
    off_reason: str | None
    failing_since: str | None
    created_at: str
    notice: NotRequired[str]


class WebhookWithSecretReply(WebhookReply):
    # Null in the reply to a retry.
    secret: str | None


class DeliveryReply(TypedDict):
    id: str
    event: str
    state: str
    attempts: int
    last_attempt_at: str | None
    next_attempt_at: str | None
    response_status: int | None
    error: str | None
    payload: Payload


def describe_webhook(webhook: Webhook) -> WebhookReply:
    reply = WebhookReply(
        id=str(webhook.id),
        url=webhook.url,
        events=webhook.topics,
        active=webhook.is_active,
        off_reason=webhook.off_reason or None,
        failing_since=timestamp_or_none(webhook.failing_since),
        created_at=timestamp(webhook.created_at),
    )
    if notice := warning_about(webhook):
        reply["notice"] = notice
    return reply


def warning_about(webhook: Webhook) -> str:
    """What can be foreseen with no look-up. The guard itself acts when it connects."""
    host = httpx.URL(webhook.url).host
    with suppress(ValueError):
        address = ip_address("127.0.0.1" if host == "localhost" else host)
        if not outbound.may_reach(address, settings.WEBHOOK_ALLOW):
            return f"Nothing can be delivered yet. {outbound.NotPublic()}"
    return ""


def describe_delivery(delivery: Delivery) -> DeliveryReply:
    return DeliveryReply(
        id=str(delivery.message_id),
        event=delivery.topic,
        state=delivery.state,
        attempts=delivery.attempts,
        last_attempt_at=timestamp_or_none(delivery.attempted_at),
        next_attempt_at=timestamp_or_none(delivery.next_attempt_at),
        response_status=delivery.response_status,
        error=delivery.error or None,
        payload=delivery.payload,
    )
