"""Send an owner to Stripe's own pages. Nothing here changes a plan: subscriptions.py does."""

from django.db import transaction
from django.db.models import QuerySet

from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.members import memberships
from awareness.accounts.models import Member, Role, User
from awareness.core.errors import Conflict, Forbidden, Invalid
from billing import subscriptions
from billing.gateway import stripe_client, takes_payments
from billing.models import Account, Plan
from billing.quotas import upgrade_url


def checkout_url(caller: Caller, plan_id: int) -> str:
    _require_payer(caller)
    caller.require(Right.ADMINISTER)
    if (plan := Plan.objects.exclude(stripe_price_id="").filter(id=plan_id).first()) is None:
        raise Invalid("plan: this one cannot be bought.", plainly="That plan cannot be bought.")
    account = _up_to_date(_with_customer(caller))
    # A second checkout would start a second subscription.
    if account.status in Account.LIVE:
        return portal_url(caller)
    with stripe_client() as stripe:
        session = stripe.v1.checkout.sessions.create(
            {
                "mode": "subscription",
                "customer": account.customer_id,
                "client_reference_id": str(caller.workspace_id),
                "line_items": [{"price": plan.stripe_price_id, "quantity": 1}],
                "success_url": f"{upgrade_url(caller.workspace_id)}&awaiting={plan.id}",
                "cancel_url": upgrade_url(caller.workspace_id),
            }
        )
    audit(caller, "billing.checkout", caller.workspace_id)
    return str(session.url)


def portal_url(caller: Caller) -> str:
    """Also for a suspended workspace, whose owner must be able to stop paying."""
    _require_payer(caller)
    customer = _with_customer(caller).customer_id
    with stripe_client() as stripe:
        sessions = stripe.v1.billing_portal.sessions
        return sessions.create(
            {"customer": customer, "return_url": upgrade_url(caller.workspace_id)}
        ).url


def suspended_customers(user: User) -> QuerySet[Member]:
    """Where this person owns a suspended workspace that Stripe knows."""
    owned = memberships(user).filter(role=Role.OWNER, workspace__suspended_at__isnull=False)
    customers = subscriptions.customers().values("workspace")
    return owned.filter(workspace__in=customers) if takes_payments() else owned.none()


def require_no_subscription(caller: Caller) -> None:
    account = Account.objects.exclude(customer_id="").filter(workspace=caller.workspace_id).first()
    if not (account and takes_payments()):
        return
    account = _up_to_date(account)
    if account.status in Account.LIVE and not account.ends_at:
        raise Conflict(
            f"Cancel the subscription first, at {upgrade_url(caller.workspace_id)}",
            plainly="Cancel the subscription first, under Usage. Nothing was deleted.",
        )


def _up_to_date(account: Account) -> Account:
    """No checkout is left open in another tab, and none that was paid has gone unnoticed."""
    with stripe_client() as stripe:
        sessions = stripe.v1.checkout.sessions
        for each in sessions.list({"customer": account.customer_id, "status": "open"}).data:
            sessions.expire(each.id)
    subscriptions.sync(account.customer_id)
    account.refresh_from_db()
    return account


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
