"""Stripe's real library, against a stand-in."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
from django.db import connection
from django.utils import timezone

from awareness.accounts.models import Workspace
from billing import jobs
from billing.models import Account, Plan, StripeEvent
from billing.plans import standing_of
from tests.support.api import on_own_connection, send
from tests.support.server import eventually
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


def pay(stripe, response):
    """What the owner does on Stripe's page. Returns the address to which it sends them back."""
    events = []
    stripe.deliver = events.append
    back = httpx.get(response.url, trust_env=False).headers["Location"]
    assert [deliver(each) for each in events] == [200]
    return back


def reconcile():
    StripeEvent.objects.all().delete()
    Account.objects.update(synced_at=timezone.now() - timedelta(days=2))
    jobs.reconcile(), jobs.follow_stripe()


def delete_workspace(agent):
    return agent.browser().post("/workspace", {"confirm": "owner"}).status_code


def test_a_plan_is_bought_paused_resumed_at_its_old_price_and_cancelled(agent, stripe):
    back = pay(stripe, choose(agent, "Pro"))
    assert (plan(agent), "renews on" in agent.browser().get(back).text) == ("Pro", True)
    (subscription,) = stripe.subscriptions
    portal = f"{stripe.url}/portal/{subscription['customer']}"
    assert agent.browser().post("/usage/pay").url == portal

    deliver(stripe.pause(subscription))
    page = agent.browser().get("/usage").text
    assert (plan(agent), "is paused" in page, "of 10,000 writes" in page) == ("Free", True, True)
    assert (choose(agent, "Team").url, delete_workspace(agent)) == (portal, 409)
    Plan.objects.filter(name="Pro").update(stripe_price_id="price_dearer")
    deliver(stripe.resume(subscription))
    assert (plan(agent), "is paused" in agent.browser().get("/usage").text) == ("Pro", False)

    deliver(stripe.change(subscription, event="deleted", status="canceled"))
    assert plan(agent) == "Free"
    pay(stripe, choose(agent, "Team"))
    assert plan(agent) == "Team"


@pytest.mark.parametrize("status", ["paused", "incomplete", "trialing", "unpaid", "of_tomorrow"])
def test_no_checkout_opens_beside_a_subscription_that_can_still_charge(
    agent, stripe, customer, status
):
    stripe.subscribe(customer, "price_pro")
    stripe.change(stripe.subscriptions[0], status=status)
    stripe.subscribe(customer, "price_team")
    stripe.change(stripe.subscriptions[0], status="incomplete_expired")
    assert choose(agent, "Team").url == f"{stripe.url}/portal/{customer}"
    assert (Account.objects.get().status, delete_workspace(agent)) == (status, 409)


def test_each_subscription_must_be_ending_before_the_workspace_goes(agent, stripe, customer):
    stripe.subscribe(customer, "price_pro"), stripe.subscribe(customer, "price_team")
    for subscription, status in zip(stripe.subscriptions, (409, 302), strict=True):
        stripe.change(subscription, cancel_at_period_end=True)
        assert delete_workspace(agent) == status


@pytest.mark.django_db(transaction=True)
def test_two_tabs_leave_one_checkout_open(agent, stripe, customer, monkeypatch):
    answer, creating = stripe.answer, []

    def slowly(method, path, fields):
        if (method, path) == ("POST", "/v1/checkout/sessions"):
            creating.append(path)
            eventually(lambda: len(creating) > 1 or on_own_connection(someone_waits)())
        return answer(method, path, fields)

    def someone_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

    monkeypatch.setattr(stripe, "answer", slowly)
    with ThreadPoolExecutor() as pool:
        tabs = [pool.submit(on_own_connection(lambda: choose(agent, "Pro"))) for _ in range(2)]
    assert [each.result().status_code for each in tabs] == [302, 302]
    assert [each["status"] for each in stripe.sessions.values()] == ["expired", "expired", "open"]


@pytest.fixture(params=["test", "deleted", "another account"])
def lost_customer(request, agent, stripe, customer):
    """It has paid, and then the server's key no longer knows it."""
    deliver(stripe.subscribe(customer, "price_pro"))
    stripe.mode, stripe.customers[customer] = "live", request.param
    if request.param == "deleted":
        stripe.change(stripe.subscriptions[0], status="canceled")
    return customer


def test_an_unknown_customer_is_replaced_at_checkout(agent, stripe, lost_customer):
    checkout = choose(agent, "Team")
    assert plan(agent) == "Free"
    pay(stripe, checkout)
    assert (plan(agent), Account.objects.get().customer_id != lost_customer) == ("Team", True)


def test_an_unknown_customer_is_replaced_at_the_portal(agent, stripe, lost_customer):
    portal = agent.browser().post("/usage/pay").url
    assert portal == f"{stripe.url}/portal/{[*stripe.customers][1]}"
    assert plan(agent) == "Free"


def test_an_unknown_customer_does_not_keep_its_workspace(agent, lost_customer):
    assert (delete_workspace(agent), Workspace.objects.count()) == (302, 0)


def test_a_plan_comes_back_with_the_right_key(agent, stripe, customer):
    deliver(stripe.subscribe(customer, "price_pro"))
    for stripe.mode, expected in (("live", "Free"), ("test", "Pro")):
        reconcile()
        assert (plan(agent), StripeEvent.objects.filter(handled_at=None).count()) == (expected, 0)


def test_a_test_key_costs_a_live_customer_nothing(agent, stripe, customer):
    deliver(stripe.subscribe(customer, "price_pro"))
    stripe.customers[customer] = "live"
    reconcile()
    assert (choose(agent, "Team").status_code, delete_workspace(agent)) == (503, 503)
    assert (plan(agent), Account.objects.get().customer_id) == ("Pro", customer)


def test_an_unknown_price_is_logged_and_keeps_the_customer(agent, stripe, customer, caplog):
    stripe.prices.remove("price_team")
    page = choose(agent, "Team")
    assert (page.status_code, "whoever runs this server" in page.text) == (503, True)
    assert ("No such price: 'price_team'" in caplog.text, [*stripe.customers]) == (True, [customer])
