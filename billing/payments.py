"""Send an owner to Stripe's own pages. Nothing here changes a plan: subscriptions.py does."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.members import memberships
from awareness.accounts.models import Member, Role, User
from awareness.core.errors import Conflict, Forbidden, Invalid
from billing import subscriptions
from billing.gateway import UnknownCustomer, stripe_client, takes_payments
from billing.models import Account, Plan
from billing.quotas import upgrade_url

logger = logging.getLogger(__name__)


def checkout_url(caller: Caller, plan_id: int) -> str:
    _require_payer(caller)
    caller.require(Right.ADMINISTER)
    if (plan := Plan.objects.exclude(stripe_price_id="").filter(id=plan_id).first()) is None:
        raise Invalid("plan: this one cannot be bought.", plainly="That plan cannot be bought.")
    return _as_customer(caller, partial(_open_checkout, caller, plan))


def portal_url(caller: Caller) -> str:
    """Also for a suspended workspace, whose owner must be able to stop paying."""
    _require_payer(caller)
    return _as_customer(caller, partial(_open_portal, caller))


def suspended_customers(user: User) -> QuerySet[Member]:
    """Where this person owns a suspended workspace that Stripe knows."""
    owned = memberships(user).filter(role=Role.OWNER, workspace__suspended_at__isnull=False)
    customers = subscriptions.customers().values("workspace")
    return owned.filter(workspace__in=customers) if takes_payments() else owned.none()


def require_no_subscription(caller: Caller) -> None:
    account = Account.objects.exclude(customer_id="").filter(workspace=caller.workspace_id).first()
    if not (account and takes_payments()):
        return
    if not all(map(subscriptions.is_ending, _settle(account.customer_id))):
        raise Conflict(
            f"Cancel the subscription first, at {upgrade_url(caller.workspace_id)}",
            plainly="Cancel the subscription first, under Usage. Nothing was deleted.",
        )


@transaction.atomic
def _open_checkout(caller: Caller, plan: Plan, customer_id: str) -> str:
    # Locked, or two tabs could each find no open checkout, and each open one.
    Account.objects.select_for_update().get(workspace=caller.workspace_id)
    # A second checkout would start a second subscription.
    if _settle(customer_id):
        return _open_portal(caller, customer_id)
    with stripe_client() as stripe:
        session = stripe.v1.checkout.sessions.create(
            {
                "mode": "subscription",
                "customer": customer_id,
                "client_reference_id": str(caller.workspace_id),
                "line_items": [{"price": plan.stripe_price_id, "quantity": 1}],
                "success_url": f"{upgrade_url(caller.workspace_id)}&awaiting={plan.id}",
                "cancel_url": upgrade_url(caller.workspace_id),
            }
        )
    audit(caller, "billing.checkout", caller.workspace_id)
    return str(session.url)


def _open_portal(caller: Caller, customer_id: str) -> str:
    with stripe_client() as stripe:
        sessions = stripe.v1.billing_portal.sessions
        return sessions.create(
            {"customer": customer_id, "return_url": upgrade_url(caller.workspace_id)}
        ).url


def _settle(customer_id: str) -> list[subscriptions.Subscription]:
    """Close any checkout that is open in another tab, and return the subscriptions that go on."""
    with suppress(UnknownCustomer), stripe_client() as stripe:
        sessions = stripe.v1.checkout.sessions
        for each in sessions.list({"customer": customer_id, "status": "open"}).data:
            sessions.expire(each.id)
    return subscriptions.sync(customer_id)


def _require_payer(caller: Caller) -> None:
    if caller.role != Role.OWNER:
        raise Forbidden("Only an owner can change the plan.")
    if not takes_payments():
        raise Invalid("This server takes no payments. Ask whoever runs it for another plan.")


def _as_customer(caller: Caller, open_page: Callable[[str], str]) -> str:
    customer_id = _customer_of(caller)
    try:
        return open_page(customer_id)
    except UnknownCustomer:
        # It takes the plan of that customer away.
        subscriptions.sync(customer_id)
        logger.warning("The workspace %s gives up %s.", caller.workspace_id, customer_id)
        return open_page(_customer_of(caller, unknown=customer_id))


@transaction.atomic
def _customer_of(caller: Caller, *, unknown: str = "") -> str:
    account, _ = Account.objects.select_for_update().get_or_create(workspace_id=caller.workspace_id)
    if account.customer_id in ("", unknown):
        with stripe_client() as stripe:
            account.customer_id = stripe.v1.customers.create(
                {
                    "email": User.objects.get(id=caller.user_id).email,
                    "metadata": {"workspace_id": str(caller.workspace_id)},
                }
            ).id
        account.save(update_fields=["customer_id"])
    return account.customer_id
