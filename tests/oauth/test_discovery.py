"""How a client that has only the address finds its way."""

import pytest
from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata

from tests.support.api import send

RESOURCE = "/.well-known/oauth-protected-resource"
SERVER = "/.well-known/oauth-authorization-server"
OPEN_ROUTES = [RESOURCE, f"{RESOURCE}/mcp", SERVER, *(f"/oauth/{x}" for x in ("token", "revoke"))]


@pytest.mark.parametrize("route", ["/mcp", "/mcp/lean"])
@pytest.mark.parametrize("public", ["https://example.com", "https://Example.com:443"])
def test_a_challenge_leads_to_the_metadata(clean, settings, route, public):
    settings.PUBLIC_URL = public
    refused = send("POST", route, {})
    challenge = (
        f'Bearer resource_metadata="https://example.com{RESOURCE}{route}", scope="read write"'
    )
    assert (refused.status_code, refused["WWW-Authenticate"]) == (401, challenge)
    wrong = send("POST", route, {}, Authorization="Bearer aw_oa1")
    assert wrong["WWW-Authenticate"] == f'{challenge}, error="invalid_token"'

    resource = send("GET", RESOURCE + route).json()
    ProtectedResourceMetadata.model_validate(resource)
    assert resource["resource"] == f"https://example.com{route}"
    server = send("GET", SERVER).json()
    OAuthMetadata.model_validate(server)
    assert resource["authorization_servers"] == [server["issuer"]] == ["https://example.com"]
    assert server["token_endpoint"] == "https://example.com/oauth/token"
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert server["authorization_response_iss_parameter_supported"] is True
    assert server["client_id_metadata_document_supported"] is False


def test_a_server_on_loopback_goes_by_the_name_that_was_typed(agent, app, settings):
    settings.PUBLIC_URL = "http://127.0.0.1:8123"
    for host, origin in [("localhost:8123", "localhost:8123"), ("localhost:9", "127.0.0.1:8123")]:
        assert send("GET", RESOURCE, Host=host).json()["resource"] == f"http://{origin}"
    assert app.connect(agent, resource="HTTP://LocalHost:8123/mcp/").works()
    assert app.decide(agent, resource="http://localhost:9/mcp").status_code == 400


@pytest.mark.parametrize("route", [*OPEN_ROUTES, "/oauth/register"])
def test_a_client_on_another_sites_page_may_call(clean, route):
    before = send("OPTIONS", route, Origin="https://app.example.com")
    assert before.status_code == 204
    assert "Authorization" in before["Access-Control-Allow-Headers"]
    # It can read a refusal, too.
    for response in (before, send("GET", route), send("POST", route)):
        assert response["Access-Control-Allow-Origin"] == "*"
        assert "Access-Control-Allow-Credentials" not in response


def test_other_sites_cannot_read_the_consent_page(agent, app):
    assert "Access-Control-Allow-Origin" not in app.ask(agent)


def test_routes_that_take_only_keys_offer_no_sign_in(clean):
    for path in ("/api/v1/memories", "/k/awt_1/localhost/mcp"):
        assert send("POST", path, {})["WWW-Authenticate"] == "Bearer"


def test_local_mode_offers_no_sign_in(agent, app, settings, tmp_path):
    settings.LOCAL_PROJECT = str(tmp_path)
    assert {send("GET", x).status_code for x in [*OPEN_ROUTES, "/oauth/register"]} == {404}
    assert app.ask(agent).status_code == 404
    assert send("POST", "/mcp", {}, Authorization="Bearer aw_1")["WWW-Authenticate"] == "Bearer"
    assert "can sign in" not in agent.browser().get(f"/memories/{agent.memory_id}/connect").text
