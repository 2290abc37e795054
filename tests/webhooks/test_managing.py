"""Adding, changing and deleting webhooks, and where their secrets may appear."""

import re

import pytest

from awareness.accounts import audit_log
from awareness.core import idempotency, reencryption
from memories.models import Topic
from memories.webhooks import catalog
from tests.support.api import Agent, unzipped, whole_database
from tests.support.webhooks import Hook, deliver, verified

URL = "http://127.0.0.1:9/hooks/T0KEN-in-the-path"


def test_a_webhook_is_added_changed_and_deleted_and_each_step_is_audited(agent):
    wanted = {"url": f" {URL} ", "events": " Task_Updated, ,task_created"}
    response = agent.send("POST", "webhooks", wanted)
    made = response.json()
    assert (response.status_code, response["Cache-Control"]) == (201, "no-store")
    assert re.fullmatch(r"whsec_[A-Za-z0-9]{48}", made.pop("secret"))
    assert (made["url"], made["events"]) == (URL, ["task_created", "task_updated"])
    assert agent.ok("GET", "webhooks") == {"webhooks": [made], "total": 1}

    path = f"webhooks/{made['id']}"
    assert agent.ok("PATCH", path, {"url": URL, "active": True}) == made
    changed = agent.ok("PATCH", path, {"events": ["flag_created"], "active": False})
    assert changed == made | {"events": ["flag_created"], "active": False, "off_reason": "by_hand"}
    agent.ok("PATCH", path, {"active": True})
    agent.ok("POST", f"{path}/secret")
    agent.ok("POST", f"{path}/deliveries/{agent.ok('POST', f'{path}/test')['id']}/resend")
    [line] = audit_log.in_words(agent.caller.workspace_id, audit_log.entries(agent.caller)[:1])
    assert line.target == "127.0.0.1:9, for Default"
    agent.ok("DELETE", path)
    assert agent.send("GET", path).status_code == 404
    done = audit_log.entries(agent.caller).filter(target_id=made["id"]).reverse()
    assert [each.action.removeprefix("webhook.") for each in done] == [
        *("create", "update", "switch_off", "switch_on", "replace_secret"),
        *("test", "resend", "delete"),
    ]


def test_with_no_events_named_it_gets_all(hook):
    assert hook.read()["events"] == Topic.values


@pytest.mark.parametrize(
    "url",
    [
        *("", "localhost/hook", "ftp://localhost/", "http://", "http://localhost:99999/", 7),
        *("http://local host/", "http://localhost/a b", "http://localhost/\r\nX: y", "http://[::1"),
        *("http://a..test/", "http://xn--.test/", "http://me:pw@localhost/", URL + "x" * 2000),
    ],
)
def test_a_bad_address_is_refused(agent, url):
    response = agent.send("POST", "webhooks", {"url": url})
    assert (response.status_code, response.json()["detail"][:5]) == (400, "url: ")


@pytest.mark.parametrize("events", [[], ["task.created"], ["test"], [{"a": 1}], 3])
def test_bad_events_are_refused(agent, events):
    response = agent.send("POST", "webhooks", {"url": URL, "events": events})
    assert (response.status_code, response.json()["detail"][:8]) == (400, "events: ")


def test_only_an_admins_full_key_reaches_webhooks(agent, hook):
    assert agent.colleague("admin").ok("GET", "webhooks")["total"] == 1
    for other in (agent.colleague("member"), agent.narrowed(access="read"), agent.token()):
        calls = [("GET", "webhooks"), ("POST", "webhooks"), ("POST", f"{hook.path}/secret")]
        calls += [("GET", f"{hook.path}/deliveries"), ("DELETE", hook.path)]
        assert {other.send(*each, {"url": URL}).status_code for each in calls} == {403}
    personal = Agent(agent.caller, "personal", personal=True)
    assert "personal memory" in personal.send("POST", "webhooks", {"url": URL}).json()["detail"]


def test_their_number_is_limited(agent, monkeypatch):
    def refusal(member):
        return member.send("POST", "webhooks", {"url": URL}).json().get("detail")

    monkeypatch.setattr(catalog, "MOST_IN_A_WORKSPACE", 11)
    assert [refusal(agent) for _ in range(10)] == [None] * 10
    assert refusal(agent) == "A memory can have 10 webhooks. Delete one first."
    other = agent.new_memory()
    assert refusal(other) is None
    assert refusal(other) == "A workspace can have 11 webhooks. Delete one first."


def test_no_secret_is_stored_readably_exported_or_kept_for_a_retry(agent, monkeypatch):
    kept, keep = [], idempotency.Key.keep
    monkeypatch.setattr(idempotency.Key, "keep", lambda key, **x: kept.append(x) or keep(key, **x))
    first, again = (agent.ok("POST", "webhooks", {"url": URL}, Idempotency_Key="k") for _ in "12")
    assert (again["id"], again["secret"]) == (first["id"], None)
    assert "new secret" in again["notice"]

    page, form = f"/memories/{agent.memory_id}/webhooks", {"url": URL, "events": "task_created"}
    browser = agent.browser()
    for path, fields in {page: form, f"{page}/{first['id']}": {"action": "secret"}}.items():
        shown, repeated = (browser.post(path, fields | {"once": "n"}, follow=True) for _ in "12")
        assert "whsec_" in shown.text
        assert "whsec_" not in repeated.text
        assert "shown only once" in repeated.text
    assert (len(kept), agent.ok("GET", "webhooks")["total"]) == (3, 2)
    assert "whsec_" not in str(kept)

    everything = whole_database() + str(unzipped(agent.send("POST", "export")))
    for hidden in ("whsec_", "T0KEN"):
        assert hidden not in everything
        assert hidden.encode().hex() not in everything


def test_a_secret_that_an_agent_repeats_is_redacted(agent, hook):
    agent.record(f"I set the receiver up with {hook.secret} today")
    assert hook.secret[6:] not in str(agent.contents())


def test_a_webhook_outlasts_a_rotation_of_the_encryption_key(agent, receiver, settings):
    old, new = "the old key" * 4, "the new key" * 4
    settings.ENCRYPTION_KEYS = [old]
    hook = Hook(agent, receiver)
    newer_secret = agent.ok("POST", f"{hook.path}/secret")["secret"]
    settings.ENCRYPTION_KEYS = [new, old]
    reencryption.survey(rewrite=True)
    settings.ENCRYPTION_KEYS = [new]
    agent.post_task("Ship it")
    assert hook.news() == [verified(receiver.received[0], newer_secret)]


def test_a_webhook_whose_key_is_lost_says_so_and_can_be_mended(agent, receiver, settings):
    settings.ENCRYPTION_KEYS = ["a key that will be lost" * 2]
    hook = Hook(agent, receiver)
    agent.post_task("Ship it")
    settings.ENCRYPTION_KEYS = []
    deliver()
    assert "lost the key" in hook.log()[0]["error"]
    hook.secret = agent.ok("POST", f"{hook.path}/secret")["secret"]
    hook.change(url=receiver.url)
    assert hook.told() == [("task_created",)]
