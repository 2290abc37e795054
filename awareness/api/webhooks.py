"""Webhooks, and their deliveries."""

from django.http import HttpResponse, JsonResponse
from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import DeletedReply, Endpoint, paged
from awareness.api.reference import documented, page_of
from awareness.core.idempotency import ShownOnce
from awareness.core.paging import page
from awareness.protocol.listing import ListInput
from awareness.protocol.webhooks import (
    SHOWN_BEFORE,
    DeliveryListInput,
    DeliveryReply,
    WebhookChangeInput,
    WebhookInput,
    WebhookReply,
    WebhookWithSecretReply,
    describe_delivery,
    describe_webhook,
)
from memories.webhooks import catalog as webhooks


class Webhooks(Endpoint):
    @documented(
        "List webhooks",
        reply=page_of(WebhookReply, "webhooks"),
        parameters=[ListInput],
        operation_id="webhooks_list",
    )
    def get(self, request: Request, memory_id: str) -> Response:
        every = webhooks.all_webhooks(self.caller, self.memory())
        return paged("webhooks", page(every, self.query(ListInput).window), describe_webhook)

    @documented(
        "Add a webhook. Its secret is shown only now",
        request=WebhookInput,
        reply=WebhookWithSecretReply,
        statuses=[201],
    )
    def post(self, request: Request, memory_id: str) -> HttpResponse:
        memory, given = self.memory(Right.ADMINISTER), WebhookInput.parse(self.body())
        new = webhooks.create(
            self.caller, memory, url=given.url, topics=given.events, active=given.active
        )
        return _with_secret(new, status=201)


class OneWebhook(Endpoint):
    @documented("Read a webhook", reply=WebhookReply)
    def get(self, request: Request, memory_id: str, webhook_id: str) -> Response:
        webhook = webhooks.get_webhook(self.caller, self.memory(), webhook_id)
        return Response(describe_webhook(webhook))

    @documented(
        "Change a webhook, or switch it on or off", request=WebhookChangeInput, reply=WebhookReply
    )
    def patch(self, request: Request, memory_id: str, webhook_id: str) -> Response:
        memory, given = self.memory(Right.ADMINISTER), WebhookChangeInput.parse(self.body())
        changed = webhooks.change(
            self.caller, memory, webhook_id, url=given.url, topics=given.events, active=given.active
        )
        return Response(describe_webhook(changed))

    @documented("Delete a webhook, with its deliveries", reply=DeletedReply)
    def delete(self, request: Request, memory_id: str, webhook_id: str) -> Response:
        webhooks.delete(self.caller, self.memory(), webhook_id)
        return Response(DeletedReply(id=webhook_id, deleted=True))


class Secret(Endpoint):
    @documented(
        "Give a webhook a new secret. The old one also signs for a day",
        reply=WebhookWithSecretReply,
    )
    def post(self, request: Request, memory_id: str, webhook_id: str) -> HttpResponse:
        return _with_secret(webhooks.replace_secret(self.caller, self.memory(), webhook_id))


class Test(Endpoint):
    @documented("Queue a test delivery", reply=DeliveryReply)
    def post(self, request: Request, memory_id: str, webhook_id: str) -> Response:
        queued = webhooks.send_test(self.caller, self.memory(), webhook_id)
        return Response(describe_delivery(queued))


class Deliveries(Endpoint):
    @documented(
        "List a webhook's deliveries, the latest first",
        reply=page_of(DeliveryReply, "deliveries"),
        parameters=[DeliveryListInput],
    )
    def get(self, request: Request, memory_id: str, webhook_id: str) -> Response:
        webhook = webhooks.get_webhook(self.caller, self.memory(), webhook_id)
        given = self.query(DeliveryListInput)
        found = page(webhooks.deliveries_of(webhook, given.state), given.window)
        return paged("deliveries", found, describe_delivery)


class Resend(Endpoint):
    @documented("Queue a delivery again", reply=DeliveryReply)
    def post(self, request: Request, memory_id: str, webhook_id: str, delivery_id: str) -> Response:
        queued = webhooks.resend(self.caller, self.memory(), webhook_id, delivery_id)
        return Response(describe_delivery(queued))


def _with_secret(new: webhooks.WithSecret, status: int = 200) -> HttpResponse:
    described, headers = describe_webhook(new.webhook), {"Cache-Control": "no-store"}
    return ShownOnce(
        JsonResponse({**described, "secret": new.secret}, status=status, headers=headers),
        again=JsonResponse({**described, "secret": None, "notice": SHOWN_BEFORE}, status=status),
    )
