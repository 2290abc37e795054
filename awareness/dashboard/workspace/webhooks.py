"""A memory's webhooks, and the log of each one's deliveries."""

from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from awareness.accounts.callers import Right
from awareness.core.cleaning import dump_json
from awareness.core.errors import Invalid
from awareness.core.idempotency import ShownOnce
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.webhooks import (
    SHOWN_BEFORE,
    DeliveryListInput,
    WebhookChangeInput,
    WebhookInput,
    warning_about,
)
from memories.models import Topic, Webhook
from memories.webhooks import catalog as webhooks
from memories.webhooks.retention import KEPT_FOR

_DELIVERIES_SHOWN = 20


@memory_page
def webhook_list(visit: MemoryVisit) -> HttpResponse:
    if not visit.posted:
        return _list_page(visit)
    visit.caller.require(Right.ADMINISTER)
    typed = {"url": visit.form.get("url", ""), "events": visit.request.POST.getlist("events")}
    given = WebhookInput.parse(_checked(typed))
    new = webhooks.create(visit.caller, visit.memory, url=given.url, topics=given.events)
    return ShownOnce(_list_page(visit, new), again=visit.done(SHOWN_BEFORE, "webhooks", warns=True))


@memory_page
def one_webhook(visit: MemoryVisit, webhook_id: str) -> HttpResponse:
    if not visit.posted:
        return _own_page(visit, webhooks.get_webhook(visit.caller, visit.memory, webhook_id))
    webhook = webhooks.hold(visit.caller, visit.memory, webhook_id)
    named = (visit.caller, visit.memory, webhook.id)
    match visit.form.get("action"):
        case "secret":
            new = webhooks.replace_secret(*named)
            again = visit.done(SHOWN_BEFORE, "webhook", webhook.id, warns=True)
            return ShownOnce(_own_page(visit, new.webhook, new), again=again)
        case "delete":
            webhooks.delete(*named)
            return visit.done("The webhook is deleted.", "webhooks")
        case "test":
            webhooks.send_test(*named)
            message = "A test is on its way. Its result appears under Deliveries."
        case "on":
            webhooks.change(*named, active=True)
            message = "It is switched on, and the deliveries that were waiting are sent."
        case "off":
            webhooks.change(*named, active=False)
            message = "It is switched off."
        case _:
            given = WebhookChangeInput.parse(_checked(visit.changes(_fields(webhook))))
            webhooks.change(*named, url=given.url, topics=given.events)
            message = "Saved."
    return visit.done(message, "webhook", webhook.id)


@require_POST
@memory_page
def resend(visit: MemoryVisit, webhook_id: str, delivery_id: str) -> HttpResponse:
    delivery = webhooks.resend(visit.caller, visit.memory, webhook_id, delivery_id)
    return visit.done("It is being sent again.", "webhook", delivery.webhook_id)


def _list_page(visit: MemoryVisit, new: webhooks.WithSecret | None = None) -> HttpResponse:
    every = list(webhooks.all_webhooks(visit.caller, visit.memory))
    return visit.render(
        "webhooks/list",
        webhooks=[(each, warning_about(each)) for each in every],
        new=new,
        has_room=len(every) < webhooks.MOST_IN_A_MEMORY,
        topics=Topic,
        values={"events": Topic.values},
    )


def _own_page(
    visit: MemoryVisit, webhook: Webhook, new: webhooks.WithSecret | None = None
) -> HttpResponse:
    state = DeliveryListInput.parse(visit.query).state
    page = visit.paged(webhooks.deliveries_of(webhook, state), size=_DELIVERIES_SHOWN)
    return visit.render(
        "webhooks/one",
        webhook=webhook,
        warning=warning_about(webhook),
        new=new,
        topics=Topic,
        values=_fields(webhook),
        page=page,
        deliveries=[(x, dump_json(x.payload)) for x in page],
        days_kept=KEPT_FOR.days,
    )


def _fields(webhook: Webhook) -> dict[str, Any]:
    return {"url": webhook.url, "events": webhook.topics}


def _checked(typed: dict[str, Any]) -> dict[str, Any]:
    """The API would keep the old value of an emptied address, and lists the events by name."""
    if not typed.get("url", "absent").strip():
        raise Invalid("url: required.")
    if typed.get("events") == []:
        raise Invalid("events: choose at least one.")
    return typed
