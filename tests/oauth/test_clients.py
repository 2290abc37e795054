"""Registration, and the addresses to which a code may go."""

import base64
from datetime import timedelta

import pytest
from django.utils import timezone
from oauth2_provider.models import Application

from awareness.accounts.jobs import purge_expired
from awareness.accounts.oauth import grants
from tests.support.api import send, whole_database
from tests.support.oauth import App, register
from tests.support.oauth_wire import CALLBACK


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("https://app.example.com/callback?to=x", "app.example.com"),
        ("http://localhost:1/", "localhost"),
        ("http://[::1]:4000/callback", "::1"),
        ("cursor://anysphere.cursor-mcp/oauth/callback", "cursor://anysphere.cursor-mcp"),
        ("com.example.app:/callback", "com.example.app://"),
    ],
)
def test_a_code_goes_to_a_site_to_loopback_or_to_a_native_app(agent, uri, shown):
    app = App(redirect_uris=[uri])
    assert f"<strong>{shown}</strong>" in app.ask(agent, redirect_uri=uri).text
    assert app.decide(agent, redirect_uri=uri)["Location"].startswith(uri)
    assert app.exchange(app.code(agent, redirect_uri=uri), redirect_uri=uri).status_code == 200


def test_an_unsafe_address_is_not_registered(clean):
    for uri in [
        "http://example.com/callback",
        "http://localhost.example.com/",
        "http://localhost@example.com/",
        "https://example.com\\@localhost/",
        "https://example.com/#part",
        "https://example.com:99999/",
        "https://%65xample.com/",
        "https://example.com/a http://example.com/b",
        "https://example.com/\n",
        "https://example.com/" + "a" * 1000,
        "https:///callback",
        "https://[/",
        "JavaScript:alert(1)",
        "data:text/html,x",
        "file:///etc/passwd",
        "microsoft-edge:https://example.com/",
        "/callback",
        "",
        7,
    ]:
        assert register(redirect_uris=[CALLBACK, uri]).json()["error"] == "invalid_redirect_uri", (
            uri
        )
    for uris in (None, [], CALLBACK, [CALLBACK] * 11):
        assert register(redirect_uris=uris).json()["error"] == "invalid_redirect_uri"
    assert not Application.objects.exists()


def test_bad_metadata_is_refused(clean):
    bodies = [b"", b"[]", b"\xff", b"[" * 9000]
    for response in [
        *(send("POST", "/oauth/register", body) for body in bodies),
        register(client_name=["x"]),
        register(grant_types=["client_credentials"]),
        register(grant_types="authorization_code"),
        register(token_endpoint_auth_method="private_key_jwt"),
        register(token_endpoint_auth_method={"a": 1}),
        register(logo_uri="x" * 17_000),
    ]:
        assert (response.status_code, response.json()["error"]) == (400, "invalid_client_metadata")
    assert not Application.objects.exists()


def test_what_the_server_does_not_offer_is_left_out(clean):
    made = register(grant_types=["authorization_code", "password"], client_id="mine", scope="admin")
    assert made.status_code == 201
    assert made.json()["grant_types"] == ["authorization_code", "refresh_token"]
    assert made.json()["client_id"] != "mine"
    assert made.json().keys().isdisjoint(["client_secret", "scope"])


def test_a_name_stays_text_and_is_shown_as_unverified(agent):
    secret = "ghp_q7zr2mxv9kpl4tn8byc1hsj5wd3fg6ae0uoi"
    app = App(client_name=f"<i>\u202eBank\0 {secret} " + "x" * 500).connect(agent)
    for page in (app.ask(agent), agent.browser().get("/keys")):
        assert "&lt;i&gt;Bank" in page.text
        assert "(unverified)" in page.text
    assert len(app.grant.name) == 100
    assert secret not in whole_database()


def test_only_the_port_of_a_loopback_address_may_change(agent):
    site = "https://app.example.com/callback"
    app = App(redirect_uris=[CALLBACK, "http://localhost/callback", site])
    for uri in ("http://127.0.0.1:5/callback", "http://localhost:5/callback", site):
        assert app.ask(agent, redirect_uri=uri).status_code == 200
    for uri in (
        *(f"{site}{more}" for more in ("/", "/../x", "?a=b", "#a")),
        *(f"https://app.example.com{x}/callback" for x in (":5", ":x", ":99999", ".example.org")),
        "http://127.0.0.1:4000/other",
        "http://[/",
        None,
    ):
        for response in (app.ask(agent, redirect_uri=uri), app.decide(agent, redirect_uri=uri)):
            assert response.status_code == 400
            assert "example" not in response.text.partition("<main")[2]


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post", None])
def test_a_client_with_a_secret_must_show_it(agent, method):
    app = App(token_endpoint_auth_method=method)
    secret, code = app.registered["client_secret"], app.code(agent)

    def showing(secret):
        if method == "client_secret_post":
            return {"client_secret": secret}
        basic = base64.b64encode(f"{app.id}:{secret}".encode()).decode()
        return {"headers": {"Authorization": f"Basic {basic}"}, "client_id": None}

    stored = Application.objects.get().client_secret
    for wrong in ({}, showing(""), showing("wrong"), showing(stored)):
        refused = app.exchange(code, **wrong)
        assert (refused.status_code, refused.json()["error"]) == (401, "invalid_client")
    assert app.exchange(code, **showing(secret)).status_code == 200
    assert secret not in whole_database()


def test_registrations_are_limited_by_address(clean):
    assert {register("127.0.0.2").status_code for _ in range(60)} == {201}
    assert register().status_code == 201
    refused = register("127.0.0.2")
    assert (refused.status_code, refused.json()["error"]) == (429, "temporarily_unavailable")
    assert int(refused["Retry-After"]) > 0


def test_without_redis_nobody_registers_and_connected_apps_go_on(connected, request):
    request.getfixturevalue("redis_down")
    assert register().status_code == 503
    assert connected.renew().works()


def test_clients_that_nobody_approved_are_swept(connected, monkeypatch):
    def left():
        purge_expired()
        return set(Application.objects.values_list("client_id", flat=True))

    App()
    Application.objects.update(created=timezone.now() - timedelta(days=31))
    newer = [App().id for _ in range(3)]
    assert left() == {connected.id, *newer}
    monkeypatch.setattr(grants, "MOST_UNAPPROVED", 2)
    assert left() == {connected.id, *newer[1:]}
    assert connected.renew().works()
