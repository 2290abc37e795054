"""Stripe's real library, against a stand-in."""

import random
from datetime import timedelta

import pytest
from django.utils import timezone

from awareness.accounts.models import Workspace
from billing import jobs
from billing.models import Account, Plan, StripeEvent
from billing.plans import standing_of
from tests.support.api import send
from tests.support.stripe import Stripe, signed


@pytest.fixture
def stripe(plans, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Stripe() as stand_in:
        for name, value in stand_in.settings.items():
            setattr(settings, name, value)
        yield stand_in


@pytest.fixture
def customer(agent, stripe):
    assert choose(agent, "Pro").url.startswith(f"{stripe.url}/pay/")
    return Account.objects.get().customer_id


def choose(agent, name):
    return agent.browser().post("/usage/pay", {"plan": Plan.objects.get(name=name).id})


def deliver(event, **options):
    body, headers = signed(event, **options)
    status = send("POST", "/billing/stripe", body, **headers).status_code
    jobs.follow_stripe()
    return status


def plan(agent):
    return standing_of(agent.caller.workspace_id).plan_name


def test_only_a_subscription_changes_the_plan(agent, stripe, customer):
    pro = Plan.objects.get(name="Pro").id
    assert "Waiting for Stripe" in agent.browser().get(f"/usage?awaiting={pro}").text
    assert plan(agent) == "Free"
    choose(agent, "Team")
    assert [each["status"] for each in stripe.sessions.values()] == ["expired", "open"]
    assert deliver(stripe.subscribe(customer, "price_pro")) == 200
    assert plan(agent) == "Pro"
    assert choose(agent, "Team").url == f"{stripe.url}/portal/{customer}"
    assert choose(agent.colleague("admin"), "Team").status_code == 403


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_and_repeated_webhooks_end_in_the_same_plan(agent, stripe, customer, seed):
    chance, pending = random.Random(seed), []
    for step in (
        lambda: stripe.subscribe(customer, "price_team"),
        lambda: stripe.change(stripe.subscriptions[0], status="past_due"),
        lambda: stripe.change(stripe.subscriptions[0], status="canceled"),
        lambda: stripe.subscribe(customer, "price_team"),
        lambda: stripe.change(stripe.subscriptions[0], price="price_pro"),
    ):
        pending += [step()] * chance.randint(1, 3)
        chance.shuffle(pending)
        for _ in range(chance.randrange(2)):
            deliver(pending.pop())
    for event in pending:
        deliver(event)
    account = Account.objects.get()
    assert (plan(agent), account.status, account.owing_since) == ("Pro", "active", None)
    assert StripeEvent.objects.exclude(handled_at=None).count() == 5


def test_a_forged_stale_or_unconfigured_webhook_is_refused(agent, stripe, customer, settings):
    event = stripe.subscribe(customer, "price_pro")
    assert [deliver(event, secret="wrong"), deliver(event, age=600), deliver([])] == [400] * 3
    for header in ("", "t=x,v1=é", "t"):
        assert send("POST", "/billing/stripe", b"\xff", Stripe_Signature=header).status_code == 400
        assert send("POST", "/billing/stripe", b"{}", Stripe_Signature=header).status_code == 400
    settings.STRIPE_WEBHOOK_SECRET = ""
    assert (deliver(event, secret=""), plan(agent)) == (404, "Free")


def test_a_failed_payment_has_a_grace_period(agent, stripe, customer):
    deliver(stripe.subscribe(customer, "price_pro"))
    deliver(stripe.change(stripe.subscriptions[0], status="past_due"))
    assert (plan(agent), "A payment has failed" in agent.browser().get("/keys").text) == (
        "Pro",
        True,
    )
    Account.objects.update(owing_since=timezone.now() - timedelta(days=8))
    deliver(stripe.change(stripe.subscriptions[0], status="unpaid"))
    assert plan(agent) == "Free"
    deliver(stripe.change(stripe.subscriptions[0], status="active"))
    assert plan(agent) == "Pro"


def test_a_lost_webhook_is_made_up_for_within_a_day(agent, stripe, customer):
    stripe.subscribe(customer, "price_team")
    for hours, expected in ((23, "Free"), (25, "Team")):
        Account.objects.update(synced_at=timezone.now() - timedelta(hours=hours))
        jobs.reconcile(), jobs.follow_stripe()
        assert plan(agent) == expected


def test_an_event_that_cannot_be_handled_waits_and_says_why(agent, stripe, customer):
    deliver(stripe.subscribe(customer, "price_unknown"))
    assert "price_unknown" in StripeEvent.objects.get(handled_at=None).error
    stripe.down = True
    assert deliver(stripe.change(stripe.subscriptions[0], price="price_pro")) == 200
    assert choose(agent, "Pro").status_code == 503
    stripe.down = False
    StripeEvent.objects.update(retry_at=timezone.now())
    jobs.follow_stripe()
    assert (plan(agent), StripeEvent.objects.filter(handled_at=None).count()) == ("Pro", 0)


def test_a_workspace_is_not_deleted_from_under_its_subscription(agent, stripe, customer):
    deliver(stripe.subscribe(customer, "price_pro"))
    assert agent.browser().post("/workspace", {"confirm": "owner"}).status_code == 409
    deliver(stripe.change(stripe.subscriptions[0], cancel_at_period_end=True))
    assert (plan(agent), "subscription ends" in agent.browser().get("/usage").text) == ("Pro", True)
    assert agent.browser().post("/workspace", {"confirm": "owner"}).status_code == 302


def test_a_payment_whose_webhook_is_late_still_counts(agent, stripe, customer):
    stripe.subscribe(customer, "price_pro")
    assert agent.browser().post("/workspace", {"confirm": "owner"}).status_code == 409
    assert choose(agent, "Team").url == f"{stripe.url}/portal/{customer}"
    assert [each["status"] for each in stripe.sessions.values()] == ["expired"]


def test_a_plan_keeps_its_subscribers_when_its_price_changes(agent, stripe, customer):
    deliver(stripe.subscribe(customer, "price_pro"))
    Plan.objects.filter(name="Pro").update(stripe_price_id="price_dearer")
    deliver(stripe.change(stripe.subscriptions[0], status="active"))
    assert (plan(agent), StripeEvent.objects.exclude(error="").count()) == ("Pro", 0)
    deliver(stripe.change(stripe.subscriptions[0], price="price_unknown"))
    assert StripeEvent.objects.exclude(error="").count() == 1


def test_a_suspended_owner_can_reach_the_portal_but_buy_nothing(agent, stripe, customer):
    admin, owner = agent.colleague("admin").browser(), agent.browser()
    Workspace.objects.update(suspended_at=timezone.now())
    offered = ['/usage/pay"' in x.get("/", follow=True).text for x in (owner, admin)]
    assert offered == [True, False]
    assert owner.post("/usage/pay").url == f"{stripe.url}/portal/{customer}"
    assert (admin.post("/usage/pay").status_code, choose(agent, "Team").status_code) == (403, 403)
