"""Signatures, retries, and receivers that are slow or dead."""

from concurrent.futures import wait
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import psycopg
import pytest
from django.db import connection
from standardwebhooks import WebhookVerificationError

from awareness.accounts import audit_log
from awareness.accounts.models import Workspace
from memories import jobs
from memories.models import Delivery, Webhook
from memories.webhooks import sending, turns
from memories.webhooks.courier import Courier
from tests.support.receiver import Receiver
from tests.support.server import eventually
from tests.support.webhooks import Hook, deliver, let_pass, verified


def wait_before_the_next(delivery):
    last, coming = (datetime.fromisoformat(delivery[f"{x}_attempt_at"]) for x in ("last", "next"))
    return (coming - last).total_seconds()


def test_a_request_is_signed_with_its_own_webhooks_secret(agent, hook, receiver):
    agent.post_task("Ship it")
    [payload], [request], [logged] = hook.news(), receiver.received, hook.log()
    assert request.headers["content-type"] == "application/json"
    assert (logged["id"], logged["payload"]) == (request.headers["webhook-id"], payload)
    assert (logged["state"], logged["attempts"], logged["response_status"]) == ("delivered", 1, 200)
    assert datetime.fromisoformat(payload["timestamp"]).tzinfo == UTC
    with pytest.raises(WebhookVerificationError):
        verified(request, Hook(agent, receiver).secret)


def test_the_former_secret_signs_too_for_a_day(agent, hook, receiver):
    former, hook.secret = hook.secret, agent.ok("POST", f"{hook.path}/secret")["secret"]
    agent.post_task("First")
    assert hook.news() == [verified(receiver.received[0], former)]
    let_pass(hours=24)
    agent.post_task("Second")
    assert len(hook.news()) == 1
    with pytest.raises(WebhookVerificationError):
        verified(receiver.received[1], former)
    jobs.drop_old_deliveries()
    assert Webhook.across_tenants.get().encrypted_former_secret is None


def test_a_failure_is_tried_again_later_as_the_same_message(agent, hook, receiver):
    receiver.status = 500
    agent.post_task("Ship it")
    for seconds in (5, 15, 60):
        assert (len(hook.news()), hook.news()) == (1, [])
        assert seconds <= wait_before_the_next(hook.log()[0]) <= seconds * 1.11
        let_pass(seconds=seconds * 1.1)
    assert hook.log()[0]["error"] == "The receiver answered 500."
    assert hook.read()["failing_since"]
    receiver.status = 204
    deliver()
    assert len({each.headers["webhook-id"] for each in receiver.received}) == 1
    assert [(x["state"], x["attempts"], x["error"]) for x in hook.log()] == [("delivered", 4, None)]
    assert hook.read()["failing_since"] is None


def test_a_message_that_fails_holds_up_no_later_one_and_is_given_up(agent, hook, monkeypatch):
    monkeypatch.setattr(turns, "WAITS", [timedelta(hours=24)] * len(turns.WAITS))
    receiver = hook.receiver
    agent.post_task("Refused")
    for number in range(len(turns.WAITS) + 1):
        receiver.status = 400
        deliver()
        receiver.status = 200
        agent.post_task(f"Taken {number}")
        deliver()
        assert hook.log()[0]["state"] == "delivered"
        let_pass(hours=27)
    [given_up] = hook.log("state=failed")
    assert (given_up["attempts"], given_up["next_attempt_at"]) == (12, None)
    assert hook.read()["active"]


@pytest.mark.parametrize(
    ("retry_after", "least", "most"),
    [("120", 120, 121), ("9" * 9, 3600, 3601), ("date", 3600, 3601), ("soon", 5, 6)],
)
def test_a_receiver_may_ask_for_a_pause(agent, hook, receiver, retry_after, least, most):
    date = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    receiver.status, receiver.headers = 429, {"Retry-After": retry_after.replace("date", date)}
    agent.post_tasks([{"title": "First"}, {"title": "Second"}])
    assert len(hook.news()) == (2 if retry_after == "soon" else 1)
    assert least <= wait_before_the_next(hook.log()[-1]) <= most


def test_a_dead_receiver_is_rested_switched_off_and_can_be_switched_on(agent, hook, receiver):
    receiver.status = 503
    agent.post_tasks([{"title": f"Task {n}"} for n in range(8)])
    assert len(hook.news()) == 6
    for _ in range(7):
        let_pass(hours=10)
        assert hook.news()
    assert hook.read()["active"]
    let_pass(hours=2)
    deliver()
    assert (hook.read()["active"], hook.read()["off_reason"]) == (False, "failing")
    [line] = audit_log.in_words(agent.caller.workspace_id, audit_log.entries(agent.caller)[:1])
    assert (line.who, line.what) == ("The server", "Switched a webhook off")
    hook.news()

    receiver.status = 200
    agent.post_task("While it is off")
    assert hook.news() == []
    assert hook.change(active=True)["failing_since"] is None
    assert hook.told("number") == [("task_created", n) for n in range(1, 9)]


def test_gone_switches_it_off_at_once_and_a_test_still_goes_out(agent, hook, receiver):
    receiver.status = 410
    agent.post_tasks([{"title": "First"}, {"title": "Second"}])
    assert (len(hook.news()), hook.read()["off_reason"]) == (1, "gone")
    agent.ok("POST", f"{hook.path}/test")
    assert hook.told("webhook_id") == [("test", hook.id)]
    assert [each["event"] for each in hook.log("state=failed")] == ["test"]


def test_a_resend_is_the_same_message(agent, hook, receiver):
    agent.post_task("Ship it")
    first = hook.news()
    queued = agent.ok("POST", f"{hook.path}/deliveries/{hook.log()[0]['id']}/resend")
    assert (queued["state"], hook.news()) == ("pending", first)
    assert {each.headers["webhook-id"] for each in receiver.received} == {queued["id"]}
    assert [(x["state"], x["attempts"]) for x in hook.log()] == [("delivered", 2)]


def test_silent_and_dripping_receivers_delay_nobody_else(agent, receiver, monkeypatch):
    monkeypatch.setattr(sending, "SECONDS", 600)
    monkeypatch.setattr(turns, "LEASE", timedelta(hours=1))
    with ExitStack() as stack:
        slow = [stack.enter_context(Receiver(manner=x)) for x in ("silent", "dripping")]
        for member in (agent, agent.new_memory(), agent.new_memory("Third")):
            for each in slow * 4:
                Hook(member, each)
            member.post_task("First")
        hook, courier = Hook(agent, receiver), Courier()
        courier.go_round()
        eventually(lambda: sum(len(each.received) for each in slow) == 24)
        agent.post_tasks([{"title": "Second"}, {"title": "Third"}])
        eventually(lambda: courier.go_round() or len(hook.log("state=delivered")) == 2)
        assert len(courier.under_way) == sum(len(each.received) for each in slow) == 24


def test_a_receiver_that_never_finishes_has_failed(agent, hook, receiver, monkeypatch):
    monkeypatch.setattr(sending, "SECONDS", 0.2)
    receiver.manner = "dripping"
    agent.post_task("Ship it")
    deliver()
    assert hook.log("state=pending")[0]["error"] == "No reply came within 0.2 seconds."


def test_another_worker_takes_over_once_a_lease_has_run_out(agent, hook):
    agent.post_task("Ship it")
    [lost] = turns.take(10)
    assert hook.news() == []
    let_pass(seconds=turns.LEASE.total_seconds())
    assert hook.told() == [("task_created",)]
    turns.finish(lost, sending.Outcome(410, "Late"))
    assert hook.read()["active"]
    assert hook.log()[0]["state"] == "delivered"


@pytest.mark.django_db(transaction=True)
def test_a_webhook_whose_row_is_locked_delays_no_other(agent, hook, receiver):
    receiver.manner, courier = "silent", Courier()
    agent.post_task("First")
    courier.go_round()
    with Receiver() as other, psycopg.connect(**connection.get_connection_params()) as admin:
        admin.execute("SELECT FROM memories_webhook FOR UPDATE")
        receiver.release()
        wait(courier.under_way)
        free = Hook(agent, other)
        agent.post_task("Second")
        eventually(lambda: courier.go_round() or free.log("state=delivered"))
        assert hook.log("state=delivered") == []
    eventually(lambda: courier.go_round() or len(hook.log("state=delivered")) == 2)
    assert len(receiver.received) == 2


def test_a_private_address_is_refused_and_a_redirect_is_not_followed(agent, hook, settings):
    with Receiver(302, headers={"Location": hook.receiver.url}) as redirecting:
        hook.change(url=redirecting.url)
        agent.post_task("Ship it")
        deliver()
        assert "Redirects are not followed" in hook.log()[0]["error"]
    settings.WEBHOOK_ALLOW = []
    assert "AWARENESS_WEBHOOK_ALLOW" in hook.change(url=hook.receiver.url)["notice"]
    deliver()
    assert "The address is not public" in hook.log()[0]["error"]
    assert hook.receiver.connections == 0


def test_a_suspended_workspace_sends_nothing_until_it_is_restored(agent, hook):
    agent.post_task("Ship it")
    Workspace.objects.update(suspended_at=datetime.now(UTC))
    assert hook.news() == []
    Workspace.objects.update(suspended_at=None)
    assert hook.told() == [("task_created",)]


def test_the_log_is_kept_for_two_weeks(agent, hook):
    agent.post_task("Old")
    let_pass(days=1)
    recent = agent.post_task("Recent")
    let_pass(days=13)
    jobs.drop_old_deliveries()
    assert [each["payload"]["data"]["task_id"] for each in hook.log()] == [recent]


@pytest.mark.parametrize("deleted", ["webhook", "memory"])
def test_a_deletion_ends_the_deliveries_even_with_one_under_way(agent, hook, deleted):
    agent.post_tasks([{"title": "First"}, {"title": "Second"}])
    [under_way] = turns.take(10)
    agent.ok("DELETE", hook.path if deleted == "webhook" else "")
    turns.finish(under_way, sending.Outcome(410, "Gone"))
    assert hook.news() == []
    assert not (Delivery.across_tenants.exists() or Webhook.across_tenants.exists())
