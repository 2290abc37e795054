from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from awareness.accounts.jobs import purge_expired
from awareness.accounts.members import remove_member
from awareness.accounts.models import ApiKey, DeviceGrant
from tests.support.api import send, whole_database


@pytest.fixture
def flow(clean):
    response = send("POST", "/api/v1/auth/device/init", {"client_id": "<b>plugin</b>"})
    assert response.status_code == 200
    return response.json()


def poll(flow):
    response = send("POST", "/api/v1/auth/device/poll", {"device_code": flow["device_code"]})
    assert response.status_code == 200
    return response.json()


def decide(agent, flow, decision="approve", browser=None, **fields):
    form = {
        "code": flow["user_code"],
        "memory": f"{agent.caller.member_id}:{agent.memory_id}",
        "decision": decision,
    }
    return (browser or agent.browser()).post("/cli-auth", form | fields)


def memories_of(key):
    listing = send("GET", "/api/v1/memories", Authorization=f"Bearer {key}").json()
    return [memory["id"] for memory in listing]


def test_an_approved_device_gets_a_key_that_lists_the_chosen_memory_first(agent, flow):
    newer = agent.new_memory()
    assert flow["verification_uri"] == "http://127.0.0.1:8000/cli-auth"
    assert poll(flow) == {"status": "pending"}
    decide(agent, flow)
    assert memories_of(poll(flow)["api_key"]) == [agent.memory_id, newer.memory_id]


@pytest.mark.parametrize("delivered", [False, True])
@pytest.mark.parametrize("gone", ["memory", "member"])
def test_an_approval_ends_with_its_memory_or_its_member(agent, flow, gone, delivered):
    colleague = agent.colleague("member")
    decide(colleague, flow)
    if delivered:
        assert poll(flow)["status"] == "approved"
    if gone == "memory":
        agent.ok("DELETE", "")
    else:
        remove_member(agent.caller, colleague.caller.member_id)
    assert poll(flow) == {"status": "expired"}


def test_the_key_can_be_limited_to_the_memory(agent, flow):
    agent.new_memory()
    decide(agent, flow, only_this_memory="on")
    assert memories_of(poll(flow)["api_key"]) == [agent.memory_id]


def test_the_key_is_delivered_again_for_a_minute_and_never_stored(agent, flow):
    decide(agent, flow)
    first = poll(flow)
    assert poll(flow) == first
    assert ApiKey.across_tenants.filter(name="<b>plugin</b>").count() == 1
    stored = whole_database()
    assert first["api_key"][8:] not in stored
    assert flow["device_code"] not in stored

    DeviceGrant.objects.update(expires_at=F("expires_at") - timedelta(seconds=60))
    assert poll(flow) == {"status": "expired"}
    purge_expired()
    assert not DeviceGrant.objects.exists()
    assert memories_of(first["api_key"])


def test_a_client_that_never_polls_is_given_settings_on_the_page(agent, flow):
    page = decide(agent, flow, "show_key")
    key = page.text.partition("AWARENESS_API_KEY=")[2].split()[0]
    assert memories_of(key) == [agent.memory_id]
    assert "/k/awt_" in page.text
    assert "no-store" in page["Cache-Control"]


def test_denied_expired_and_unknown_codes_all_stop_the_client(agent, flow):
    assert poll({"device_code": "unknown"}) == {"status": "expired"}
    decide(agent, flow, "deny")
    assert poll(flow) == {"status": "expired"}


def test_an_expired_code_cannot_be_approved(agent, flow):
    DeviceGrant.objects.update(expires_at=timezone.now())
    assert decide(agent, flow).status_code == 404


def test_a_code_is_approved_once(agent, outsider, flow):
    decide(agent, flow)
    assert decide(outsider, flow).status_code == 404
    assert memories_of(poll(flow)["api_key"]) == [agent.memory_id]


def test_approval_takes_a_sign_in_and_a_protected_post(agent, flow, client):
    link = f"/cli-auth?code={flow['user_code'].lower().replace('-', '')}"
    assert client.get(link).url.startswith("/accounts/login/")
    page = agent.browser().get(link).text
    assert flow["user_code"] in page
    assert "&lt;b&gt;plugin" in page
    assert decide(agent, flow, browser=agent.browser(enforce_csrf_checks=True)).status_code == 403
    assert poll(flow) == {"status": "pending"}


def test_a_viewer_approves_a_read_only_key(agent, flow):
    decide(agent.colleague("viewer"), flow)
    key = poll(flow)["api_key"]
    response = agent.send("POST", "content", {"content": "x"}, Authorization=f"Bearer {key}")
    assert response.status_code == 403


def test_only_wrong_guesses_are_limited(agent, flow):
    browser = agent.browser()
    assert {browser.get(f"/cli-auth?code={flow['user_code']}").status_code for _ in range(8)} == {
        200
    }
    assert {browser.get("/cli-auth?code=BBBB-BBBB").status_code for _ in range(5)} == {404}
    assert browser.get(f"/cli-auth?code={flow['user_code']}").status_code == 429


def test_making_codes_is_limited(clean):
    statuses = [send("POST", "/api/v1/auth/device/init").status_code for _ in range(31)]
    assert statuses == [200] * 30 + [429]


def test_with_no_limiter_there_is_no_device_flow(agent, flow, redis_down):
    assert send("POST", "/api/v1/auth/device/init").status_code == 503
    assert decide(agent, flow).status_code == 503
