"""Keep each paid plan in step with Stripe.

Webhooks arrive twice and out of order, so one is only a reason to ask Stripe how things stand now.
"""

import json
import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from awareness.core.errors import Invalid, NotFound, Refusal
from awareness.core.tenancy import across_tenants
from awareness.core.wake_ups import wake
from billing.gateway import UnknownCustomer, stripe_client, takes_payments
from billing.models import Account, Plan, StripeEvent

logger = logging.getLogger(__name__)

Subscription = dict[str, Any]

JOB = "billing.tasks.follow_stripe"
# After this many, an event waits for staff, or for the next day's reconciliation.
MOST_ATTEMPTS = 8
RECONCILE_EVERY = timedelta(days=1)
# Stripe retries for three days, and lists events for thirty.
KEPT_FOR = timedelta(days=35)
_AT_A_TIME = 50


def receive_webhook(body: bytes, signature: str) -> None:
    import stripe

    if not (takes_payments() and settings.STRIPE_WEBHOOK_SECRET):
        raise NotFound("This server is not set up for Stripe's webhooks.")
    try:
        # The library checks a signature's age only when it is given a tolerance.
        stripe.WebhookSignature.verify_header(
            body.decode(), signature, settings.STRIPE_WEBHOOK_SECRET, 300
        )
        event = json.loads(body)
        fields = {"id": event["id"], "type": event["type"]}
        customer = event.get("data", {}).get("object", {}).get("customer")
    except (stripe.SignatureVerificationError, ValueError, KeyError, TypeError):
        raise Invalid("Stripe-Signature: it does not match this body, or is too old.") from None
    if customer and customers().filter(customer_id=customer).exists():
        StripeEvent.objects.bulk_create(
            [StripeEvent(**fields, customer_id=customer)], ignore_conflicts=True
        )
        wake(JOB)


def customers() -> QuerySet[Account]:
    """The accounts that Stripe knows."""
    return across_tenants(Account.objects.exclude(customer_id=""))


def unhandled() -> QuerySet[StripeEvent]:
    return StripeEvent.objects.filter(handled_at=None)


def handle_events() -> None:
    due = unhandled().filter(attempts__lt=MOST_ATTEMPTS, retry_at__lte=timezone.now())
    for customer in set(due.values_list("customer_id", flat=True)[:_AT_A_TIME]):
        # Listed before Stripe is asked, so that a later event is not passed off as handled.
        events = list(unhandled().filter(customer_id=customer))
        handled = StripeEvent.objects.filter(id__in=[each.id for each in events])
        try:
            sync(customer)
        except Refusal as refusal:
            attempts = min((each.attempts for each in events), default=0) + 1
            retry_at = timezone.now() + timedelta(seconds=10 * 2**attempts)
            handled.update(attempts=attempts, retry_at=retry_at, error=refusal.message[:255])
        else:
            handled.update(handled_at=timezone.now(), error="")


def queue_reconciliation() -> None:
    """Ask about every customer once a day, in case a webhook never came."""
    now = timezone.now()
    stale = customers().filter(synced_at__lt=now - RECONCILE_EVERY)
    StripeEvent.objects.bulk_create(
        (
            StripeEvent(id=f"{now:%F} {customer}", type="reconciliation", customer_id=customer)
            for customer in stale.values_list("customer_id", flat=True)
        ),
        ignore_conflicts=True,
        batch_size=500,
    )
    StripeEvent.objects.filter(received_at__lt=now - KEPT_FOR).delete()


@transaction.atomic
def sync(customer_id: str) -> list[Subscription]:
    """Returns the customer's subscriptions that have not ended."""
    # Locked first, or an older answer from Stripe could be saved after a newer one.
    account = customers().select_for_update().filter(customer_id=customer_id).first()
    if account is None:
        return []
    subscriptions = _subscriptions_of(customer_id)
    unended = [each for each in subscriptions if each["status"] not in Account.ENDED]
    if len(unended) > 1:
        logger.warning("The Stripe customer %s has %s subscriptions.", customer_id, len(unended))
    live = [(x, _plan_of(x, account)) for x in unended if x["status"] in Account.LIVE]
    best, plan = max(live, key=_worth, default=(next(iter(unended or subscriptions), {}), None))

    account.subscription_id, account.status = best.get("id", ""), best.get("status", "")
    account.former_plan = None if plan else account.paid_plan or account.former_plan
    account.paid_plan, account.synced_at = plan, timezone.now()
    account.price_id = _price(best) if plan else account.price_id
    owing = account.status in Account.OWING
    account.owing_since = (account.owing_since or account.synced_at) if owing else None
    period_end = _time(best["items"]["data"][0].get("current_period_end")) if plan else None
    ending = period_end if best.get("cancel_at_period_end") else None
    account.renews_at = period_end
    account.ends_at = (_time(best.get("cancel_at")) or ending) if plan else None
    account.save()
    return unended


def is_ending(subscription: Subscription) -> bool:
    return bool(subscription.get("cancel_at") or subscription.get("cancel_at_period_end"))


def _subscriptions_of(customer_id: str) -> list[Subscription]:
    try:
        with stripe_client() as stripe:
            listed = stripe.v1.subscriptions.list({"customer": customer_id, "status": "all"})
            return [each.to_dict() for each in listed.auto_paging_iter()]
    except UnknownCustomer:
        # Its id is kept, so that the plan comes back if the key was only wrong for a while.
        return []


def _plan_of(subscription: Subscription, account: Account) -> Plan:
    price = _price(subscription)
    if plan := Plan.objects.filter(stripe_price_id=price).first():
        return plan
    # Its plan has been given a new price since.
    if (known := account.paid_plan or account.former_plan) and account.price_id == price:
        return known
    raise Invalid(f"No plan has the Stripe price {price}. Give it to one, and retry.")


def _price(subscription: Subscription) -> str:
    return str(subscription["items"]["data"][0]["price"]["id"])


def _worth(each: tuple[Subscription, Plan | None]) -> tuple[object, ...]:
    subscription, plan = each
    return subscription["status"] not in Account.OWING, plan and plan.rank, subscription["id"]


def _time(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
