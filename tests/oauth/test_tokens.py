"""Codes and tokens: what they open, and each way in which they are refused."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from oauth2_provider.models import AccessToken, Grant, RefreshToken

from awareness.accounts.authentication import authenticate
from awareness.accounts.jobs import purge_expired
from awareness.accounts.keys import mint_key
from awareness.accounts.models import ApiKey, AuditEntry
from awareness.accounts.oauth import provider
from awareness.core.errors import Forbidden
from tests.support.api import on_own_connection, send, tool_call, whole_database
from tests.support.oauth import App


def error_of(response):
    assert response.status_code in (400, 401)
    return response.json()["error"]


def let_pass(**time):
    for rows in (Grant.objects, AccessToken.objects):
        rows.update(expires=F("expires") - timedelta(**time))
    RefreshToken.objects.update(revoked=F("revoked") - timedelta(**time))
    ApiKey.across_tenants.update(expires_at=F("expires_at") - timedelta(**time))


def test_a_token_opens_the_chosen_memory_and_no_other(agent, app):
    other = agent.new_memory()
    agent.record("Not for the app")
    app.connect(other)
    app.call("record", content="From the app")
    assert other.contents() == ["From the app"]
    for memory_id in (agent.memory_id, "personal"):
        reply = app.call(query="Not for the app", memory_id=memory_id)
        assert reply.json()["result"]["isError"]
        assert "Not for the app" not in reply.text


def test_a_token_is_no_good_anywhere_else(agent, connected):
    token = connected.tokens["access_token"]
    for response in (
        connected.send("GET", f"{agent.path}/content"),
        connected.send("POST", "/api/v1/apikeys", {}),
        connected.send("POST", "/api/v1/mcp/events", {"content": "x"}, Idempotency_Key="k"),
        connected.send("POST", "/v3/search", {"q": "x"}),
        send("POST", f"/k/{token}/localhost/mcp", {}),
        send("GET", f"/k/{token}/localhost/healthz"),
        send("POST", f"/mcp?access_token={token}", {}),
    ):
        assert response.status_code == 401
    with pytest.raises(Forbidden, match="cannot manage keys"):
        mint_key(authenticate(token, path="/mcp"), name="Wider")


def test_a_token_is_bound_to_its_address(agent, settings):
    public = settings.PUBLIC_URL
    for resource in (f"{public}/mcp", public, None):
        full = App().connect(agent, resource=resource).renew()
        assert (full.works("/mcp"), full.works("/mcp/lean")) == (True, True)
    lean = App().connect(agent, resource=f"{public}/mcp/lean").renew()
    assert (lean.works("/mcp"), lean.works("/mcp/lean")) == (False, True)
    for wider in (f"{public}/mcp", "https://other.example.com/mcp"):
        assert error_of(lean.refresh(resource=wider)) == "invalid_target"
    assert lean.renew(resource=f"{public}/mcp/lean").works("/mcp/lean")
    settings.PUBLIC_URL = "https://other.example.com"
    assert not full.works()


@pytest.mark.parametrize("route", ["/mcp", "/mcp/lean"])
@pytest.mark.parametrize("headers", [{}, {"Idempotency_Key": "k"}])
def test_a_token_that_only_reads_is_told_to_ask_for_more(agent, app, route, headers):
    assert app.connect(agent, access="read").works(route)
    refused = app.send("POST", route, tool_call("awareness_record", content="x"), **headers)
    assert refused.status_code == 403
    wanted = f'resource{route}", scope="read write", error="insufficient_scope"'
    assert refused["WWW-Authenticate"].endswith(wanted)
    assert agent.contents() == []


def test_a_retry_after_a_refresh_is_not_carried_out_again(agent, connected):
    posting = tool_call("awareness_task", action="create", title="Once")
    for _ in range(2):
        reply = connected.renew().send("POST", "/mcp", posting, Idempotency_Key="k")
        assert reply.json()["result"]["isError"] is False
    assert agent.on_board("GET")["total"] == 1


def test_a_key_that_only_reads_is_still_told_so_by_the_tool(agent):
    reply = agent.narrowed(access="read").ok("POST", "/mcp", tool_call("awareness_record"))
    assert reply["result"]["isError"]


def test_a_token_takes_as_few_statements_as_a_key(agent, connected):
    def statements(secret):
        authenticate(secret, path="/mcp")
        with CaptureQueriesContext(connection) as sent:
            authenticate(secret, path="/mcp")
        return len(sent)

    assert statements(connected.tokens["access_token"]) == statements(agent.key) == 1


def test_a_wrong_exchange_is_refused_and_does_not_use_up_the_code(agent, app, settings):
    code = app.code(agent, resource=f"{settings.PUBLIC_URL}/mcp/lean")
    for changes, error in [
        ({"code_verifier": "w" * 43}, "invalid_grant"),
        ({"code_verifier": "é\0"}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"client_id": App().id}, "invalid_grant"),
        ({"client_id": "unknown"}, "invalid_client"),
        ({"client_id": None}, "invalid_client"),
        ({"headers": {"Authorization": "Basic é"}, "client_id": None}, "invalid_client"),
        ({"headers": {"Authorization": "Basic ADo="}, "client_id": None}, "invalid_client"),
        ({"redirect_uri": "http://127.0.0.1:4001/callback"}, "invalid_request"),
        ({"resource": f"{settings.PUBLIC_URL}/mcp"}, "invalid_target"),
        ({"resource": "https://other.example.com/mcp"}, "invalid_target"),
        *(
            ({"grant_type": each}, "unsupported_grant_type")
            for each in ("password", "client_credentials", "openid", None)
        ),
    ]:
        assert error_of(app.exchange(code, **changes)) == error, changes
    for wrong in ("unknown", Grant.objects.get().code):
        assert error_of(app.exchange(wrong)) == "invalid_grant"
    for wrong in (None, [code, code]):
        assert error_of(app.exchange(wrong)) == "invalid_request"
    granted = app.exchange(code)
    assert granted.status_code == 200
    assert "no-store" in granted["Cache-Control"]


def test_each_secret_serves_one_purpose_and_none_is_stored(agent, app):
    code = app.code(agent)
    assert code not in whole_database()
    app.tokens = app.exchange(code).json()
    access, refresh = app.tokens["access_token"], app.tokens["refresh_token"]
    assert not any(each in whole_database() for each in (code, access, refresh))
    for secret in (code, refresh, app.grant.digest):
        assert send("POST", "/mcp", {}, Authorization=f"Bearer {secret}").status_code == 401
    assert {error_of(app.refresh(x)) for x in (access, code, agent.key)} == {"invalid_grant"}
    agent.record(f"It sent {access} and {refresh}")
    assert not any(each in whole_database() for each in (access, refresh))


def test_a_code_that_is_used_again_ends_the_grant(agent, app):
    code = app.code(agent)
    app.tokens = app.exchange(code).json()
    # Without the verifier, whoever has merely seen the code can do no harm.
    assert error_of(app.exchange(code, code_verifier="w" * 43)) == "invalid_grant"
    assert app.works()
    assert error_of(app.exchange(code)) == "invalid_grant"
    assert not app.works()
    assert error_of(app.refresh()) == "invalid_grant"


def test_refreshing_replaces_both_tokens_and_reuse_ends_the_grant(agent, connected):
    first, bystander = connected.tokens, App(connected.id).connect(agent)
    assert connected.renew().renew().works()
    stale = send("POST", "/mcp", {}, Authorization=f"Bearer {first['access_token']}")
    assert stale.status_code == 401
    for token in (first["refresh_token"], connected.tokens["refresh_token"]):
        assert error_of(App().refresh(token)) == "invalid_grant"
    purge_expired()
    assert connected.works()

    assert error_of(connected.refresh(first["refresh_token"])) == "invalid_grant"
    assert not connected.works()
    assert error_of(connected.refresh()) == "invalid_grant"
    assert AuditEntry.across_tenants.filter(action="grant.reuse").count() == 1
    assert bystander.renew().works()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("kind", ["code", "refresh token"])
def test_of_simultaneous_uses_only_one_gets_tokens(agent, app, kind):
    code, together = app.code(agent), Barrier(4)
    if kind == "refresh token":
        app.tokens = app.exchange(code).json()

    def use():
        together.wait()
        return (app.exchange(code) if kind == "code" else app.refresh()).status_code

    with ThreadPoolExecutor(4) as pool:
        uses = [pool.submit(on_own_connection(use)) for _ in range(4)]
    assert sorted(each.result() for each in uses) == [200, 400, 400, 400]
    assert app.grant.revoked_at


def test_refreshes_are_limited_and_a_refused_one_keeps_its_token(connected, monkeypatch):
    monkeypatch.setattr(provider, "_REFRESHES_PER_HOUR", 2)
    assert connected.renew().renew().refresh().status_code == 429
    monkeypatch.undo()
    assert connected.renew().works()


def test_a_code_expires(agent, app):
    code = app.code(agent)
    let_pass(minutes=6)
    assert error_of(app.exchange(code)) == "invalid_grant"
    assert "No apps yet" in agent.browser().get("/keys").text


def test_a_grant_lasts_while_it_is_used_and_is_then_swept(agent, connected):
    let_pass(minutes=61)
    assert not connected.works()
    for _ in range(2):
        let_pass(days=29)
        purge_expired()
        assert connected.renew().works()
    let_pass(days=31)
    assert error_of(connected.refresh()) == "invalid_grant"
    purge_expired()
    assert not any(each.objects.exists() for each in (Grant, AccessToken, RefreshToken))
    assert connected.grant.revoked_at <= timezone.now()
    assert connected.connect(agent).works()


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_a_client_revokes_its_own_tokens(connected, kind):
    token = connected.tokens[kind]
    assert App().post("revoke", token=token).status_code == 200
    assert connected.post("revoke", token="unknown").status_code == 200
    assert error_of(connected.post("revoke", token=token, client_id=None)) == "invalid_client"
    assert error_of(connected.post("revoke")) == "invalid_request"
    assert connected.works()

    assert connected.post("revoke", token=token, token_type_hint="other").status_code == 200
    assert not connected.works()
    assert error_of(connected.refresh()) == "invalid_grant"
