"""Clients whose id is the address of a metadata document, which is served on loopback."""

import json
import ssl
from ipaddress import ip_network

import pytest
import trustme
from django.test import Client
from django.utils import timezone
from oauth2_provider.models import Application

from awareness.core import outbound
from tests.support.api import send
from tests.support.oauth import App
from tests.support.oauth_wire import CALLBACK
from tests.support.receiver import Receiver


class Publisher(Receiver):
    @property
    def address(self):
        return f"https://127.0.0.1:{self.server_port}/client.json"

    def publish(self, **changes):
        usual = {"client_id": self.address, "client_name": "Editor", "redirect_uris": [CALLBACK]}
        self.body = json.dumps(usual | changes).encode()


@pytest.fixture
def publisher(clean, settings, monkeypatch):
    settings.OAUTH_CLIENT_DOCUMENTS, settings.WEBHOOK_ALLOW = True, [ip_network("127.0.0.0/8")]
    authority, trusting = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.configure_trust(trusting)
    monkeypatch.setattr(outbound, "_tls", lambda: trusting)
    with Publisher(tls=tls) as running:
        running.publish()
        yield running


def test_a_client_connects_without_registering(agent, publisher):
    metadata = send("GET", "/.well-known/oauth-authorization-server").json()
    assert metadata["client_id_metadata_document_supported"] is True
    app = App(publisher.address)
    assert "published by <strong>127.0.0.1</strong>" in app.ask(agent).text
    assert app.connect(agent).renew().works()
    assert len(publisher.received) == 1

    publisher.publish(redirect_uris=["https://app.example.com/callback"])
    Application.objects.update(cimd_expires_at=timezone.now())
    assert app.renew().works()
    assert "has not registered" in app.ask(agent).text


def test_nothing_is_fetched_unless_the_operator_and_a_signed_in_person_ask(
    agent, publisher, settings
):
    app = App(publisher.address)
    assert Client().get(f"/oauth/authorize?{app.query()}").status_code == 302
    assert app.exchange("x").json()["error"] == "invalid_client"
    origin = app.id.removesuffix("/client.json")
    for odd in (origin, f"{origin}/a/../b", f"{app.id}#a", app.id + "x" * 255):
        assert "not the address of a metadata document" in App(odd).ask(agent).text
    settings.WEBHOOK_ALLOW = []
    assert "not public" in app.ask(agent).text
    settings.OAUTH_CLIENT_DOCUMENTS, settings.WEBHOOK_ALLOW = False, [ip_network("127.0.0.0/8")]
    assert "does not read" in app.ask(agent).text
    assert (publisher.connections, publisher.received) == (0, [])


def test_a_faulty_document_is_refused(agent, publisher):
    app = App(publisher.address)
    for changes, said in [
        ({"client_id": f"{app.id}x"}, "own address"),
        ({"redirect_uris": ["javascript:alert(1)"]}, "must use HTTPS"),
        ({"token_endpoint_auth_method": "client_secret_basic"}, "must be none"),
        ({"logo_uri": "x" * 17_000}, "longer than"),
    ]:
        publisher.publish(**changes)
        assert said in app.ask(agent).text
    publisher.body = b"<html>"
    assert "must be a JSON object" in app.ask(agent).text
    publisher.status, publisher.headers = 302, {"Location": f"{app.id}/moved"}
    assert "status 302" in app.ask(agent).text
    assert not Application.objects.exists()


def test_a_person_can_have_only_so_many_fetched(agent, publisher, monkeypatch):
    monkeypatch.setattr("awareness.accounts.oauth.clients._FETCHES_PER_USER", 2)
    statuses = [App(f"{publisher.address}{n}").ask(agent).status_code for n in range(3)]
    assert (statuses, len(publisher.received)) == ([400, 400, 429], 2)
