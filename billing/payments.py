"""Send an owner to Stripe's own pages. Nothing here changes a plan: subscriptions.py does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction

from awareness.accounts.callers import Caller, audit
from awareness.accounts.models import Role, User
from awareness.core.errors import Conflict, Forbidden, Invalid, Unavailable
from billing.models import Account, Plan
from billing.quotas import upgrade_url

if TYPE_CHECKING:
    from stripe import StripeClient


class StripeFailed(Unavailable):
    pass


def takes_payments() -> bool:
    return bool(settings.BILLING and settings.STRIPE_SECRET_KEY)


@contextmanager
def stripe_client() -> Iterator["StripeClient"]:
    # Only here, so that a server with no billing does not spend its start on the import.
    import stripe

    stripe.enable_telemetry = False
    try:
        yield stripe.StripeClient(
            settings.STRIPE_SECRET_KEY,
            base_addresses={"api": settings.STRIPE_API_URL},
            http_client=stripe.RequestsClient(timeout=10),
            max_network_retries=1,
        )
    except stripe.StripeError as error:
        cause = error.code or type(error).__name__
        raise StripeFailed(f"Stripe could not do that ({cause}). Try again soon.") from None


def checkout_url(caller: Caller, plan_id: int) -> str:
    _require_payer(caller)
    if (plan := Plan.objects.exclude(stripe_price_id="").filter(id=plan_id).first()) is None:
        raise Invalid("plan: this one cannot be bought.")
    account = _with_customer(caller)
    # A second checkout would start a second subscription.
    if account.status in Account.LIVE:
        return portal_url(caller)
    with stripe_client() as stripe:
        sessions = stripe.v1.checkout.sessions
        # And so would one that was left open in another tab.
        for earlier in sessions.list({"customer": account.customer_id, "status": "open"}).data:
            sessions.expire(earlier.id)
        session = sessions.create(
            {
                "mode": "subscription",
                "customer": account.customer_id,
                "client_reference_id": str(caller.workspace_id),
                "line_items": [{"price": plan.stripe_price_id, "quantity": 1}],
                "success_url": f"{upgrade_url()}?awaiting={plan.id}",
                "cancel_url": upgrade_url(),
            }
        )
    audit(caller, "billing.checkout", caller.workspace_id)
    return str(session.url)


def portal_url(caller: Caller) -> str:
    _require_payer(caller)
    customer = _with_customer(caller).customer_id
    with stripe_client() as stripe:
        sessions = stripe.v1.billing_portal.sessions
        return sessions.create({"customer": customer, "return_url": upgrade_url()}).url


def require_no_subscription(caller: Caller) -> None:
    running = Account.objects.filter(status__in=Account.LIVE, ends_at=None)
    if takes_payments() and running.filter(workspace=caller.workspace_id).exists():
        raise Conflict(
            f"Cancel the subscription first, at {upgrade_url()}. It would go on otherwise."
        )


def _require_payer(caller: Caller) -> None:
    if caller.role != Role.OWNER:
        raise Forbidden("Only an owner can change the plan.")
    if not takes_payments():
        raise Invalid("This server takes no payments. Ask whoever runs it for another plan.")


@transaction.atomic
def _with_customer(caller: Caller) -> Account:
    account, _ = Account.objects.select_for_update().get_or_create(workspace_id=caller.workspace_id)
    if not account.customer_id:
        with stripe_client() as stripe:
            account.customer_id = stripe.v1.customers.create(
                {
                    "email": User.objects.get(id=caller.user_id).email,
                    "metadata": {"workspace_id": str(caller.workspace_id)},
                }
            ).id
        account.save(update_fields=["customer_id"])
    return account
