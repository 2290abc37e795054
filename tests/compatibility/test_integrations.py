"""A release's webhooks still sign with their secrets, and its connected apps stay connected."""

import pytest
from standardwebhooks import Webhook

from tests.compatibility import contents
from tests.compatibility.dashboard import Visitor
from tests.compatibility.facts import RELEASES, facts_of
from tests.support.api import tool_call
from tests.support.receiver import Receiver
from tests.support.server import Account, Server, eventually

pytestmark = pytest.mark.slow

WITH_INTEGRATIONS = [each for each in RELEASES if "webhook" in facts_of(each)]


@pytest.fixture(scope="module", params=WITH_INTEGRATIONS, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def facts(release):
    return facts_of(release)


@pytest.fixture(scope="module")
def restored(release, facts, tmp_path_factory, services):
    server = Server(
        tmp_path_factory.mktemp("restored"),
        # Tokens are bound to the address that the server had.
        AWARENESS_PUBLIC_URL=facts["public_url"],
        AWARENESS_WEBHOOK_ALLOW="127.0.0.0/8",
    )
    server.run("restore", release / "backup.zip")
    with server:
        yield server


@pytest.fixture
def account(restored, facts):
    return Account(restored.url, facts["api_key"], facts["memory_id"])


def test_a_webhook_signs_with_the_secret_that_it_was_given(account, facts):
    path = facts["webhook"]["path"]
    with Receiver() as receiver:
        account.call("PATCH", path, {"url": receiver.url})
        account.call("POST", f"{path}/test")
        (message,) = eventually(lambda: receiver.received)
    assert Webhook(facts["webhook"]["secret"]).verify(message.body, message.headers)


def test_an_app_recalls_with_its_token_and_with_a_refreshed_one(restored, facts):
    def recalled(tokens):
        headers = {"Authorization": f"Bearer {tokens['access_token']}"}
        return app.post("/mcp", json=tool_call("awareness_recall", query="prices"), headers=headers)

    given = {name: facts["app"][name] for name in ("client_id", "refresh_token")}
    with Visitor(restored) as app:
        assert "cents" in recalled(facts["app"]).text
        renewed = app.post("/oauth/token", data=given | {"grant_type": "refresh_token"})
        assert "cents" in recalled(renewed.json()).text


def test_a_preference_and_the_time_that_conversations_are_kept_still_hold(restored, account):
    assert contents.PREFERENCE in restored.run("recall", "how long should answers be?").stdout
    assert account.call("GET", "/workspace/retention")["days"] == contents.KEPT_DAYS


def test_a_deletion_that_was_under_way_stays_deleted(account, facts):
    assert account.at(facts["emptied_memory_id"]).recall("barnacle", fusion="keyword") == []
