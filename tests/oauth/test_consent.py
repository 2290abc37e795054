"""What a person is offered, and the requests that never reach them."""

import html
import re

import pytest
from django.test import Client
from oauth2_provider.models import Grant

from awareness.accounts.models import ApiKey, Member
from tests.support.api import CARDS, Agent
from tests.support.oauth_wire import CALLBACK, VERIFIER, encoded, query_of


def nothing_was_granted():
    return not (ApiKey.across_tenants.exclude(client_id="").exists() or Grant.objects.exists())


def test_the_answer_has_the_state_and_the_issuer(agent, app, settings):
    denied = query_of(app.decide(agent, "deny")["Location"])
    assert denied == {"error": "access_denied", "state": "a b&c", "iss": settings.PUBLIC_URL}
    assert nothing_was_granted()
    approved = query_of(app.decide(agent)["Location"])
    assert approved.pop("code")
    assert approved == {"state": "a b&c", "iss": settings.PUBLIC_URL}


def test_it_takes_a_sign_in_and_a_form_of_the_servers_own(agent, app):
    address = f"/oauth/authorize?{app.query()}"
    to = Client().get(address)["Location"]
    assert (to.partition("?")[0], query_of(to)["next"]) == ("/accounts/login/", address)

    form = {"decision": "approve", "memory": f"{agent.caller.member_id}:{agent.memory_id}"}
    page = agent.browser().get(f"{address}&prompt=none&approval_prompt=auto&{encoded(form)}")
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page["Content-Security-Policy"]
    forged = agent.browser(enforce_csrf_checks=True)
    assert forged.post("/oauth/authorize", {**form, "asked": app.query()}).status_code == 403
    assert nothing_was_granted()


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge": VERIFIER, "code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "S512"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"response_type": "code token"}, "unauthorized_client"),
        ({"response_type": None}, "invalid_request"),
        ({"resource": "https://other.example.com/mcp"}, "invalid_target"),
        ({"resource": "http://[\0"}, "invalid_target"),
        ({"scope": ["read", "write"]}, "invalid_request"),
    ],
)
def test_a_faulty_request_is_shown_with_a_way_back(agent, app, settings, changes, error):
    for response in (app.ask(agent, **changes), app.decide(agent, **changes)):
        assert response.status_code == 400
        back = html.unescape(re.search(f'href="({CALLBACK}[^"]+)', response.text)[1])
        expected = {"error": error, "state": "a b&c", "iss": settings.PUBLIC_URL}
        assert expected.items() <= query_of(back).items()
    assert nothing_was_granted()


def test_an_unknown_client_is_sent_nothing(agent, app):
    for client_id in ("unknown", "\0", None, [app.id, app.id], "x" * 5000):
        response = app.decide(agent, client_id=client_id)
        assert response.status_code == 400
        assert CALLBACK not in response.text
    assert nothing_was_granted()


def test_the_rest_api_is_no_resource(agent, app, settings):
    assert app.decide(agent, resource=f"{settings.PUBLIC_URL}/api/v1").status_code == 400


@pytest.mark.parametrize(
    ("role", "scope", "access", "offered", "granted"),
    [
        ("member", "read write", "write", True, "read write"),
        ("member", "write offline_access", "write", True, "read write"),
        ("member", None, "write", True, "read write"),
        ("member", "read write", "read", True, "read"),
        ("member", "read", "write", False, "read"),
        ("viewer", "read write", "write", False, "read"),
    ],
)
def test_the_role_the_client_and_the_person_each_limit_access(
    agent, app, role, scope, access, offered, granted
):
    person = agent.colleague(role)
    assert ('value="write"' in app.ask(person, scope=scope).text) == offered
    assert app.connect(person, scope=scope, access=access).tokens["scope"] == granted
    Member.across_tenants.update(role="owner")
    app.renew(scope="read write").call("record", content="Written")
    assert agent.contents() == (["Written"] if "write" in granted else [])


def test_only_a_project_in_ones_own_workspace_can_be_chosen(agent, outsider, app):
    own = Agent(agent.caller, "personal", personal=True)
    own.ok("POST", CARDS, {"summary": "Mine"})
    me, them = agent.caller.member_id, outsider.caller.member_id
    for memory in (
        *(f"{me}:{x}" for x in (outsider.memory_id, "personal", own.ok("GET", "")["id"], "")),
        f"{them}:{outsider.memory_id}",
    ):
        assert app.decide(agent, memory=memory).status_code in (400, 403, 404)
    assert nothing_was_granted()


def test_a_client_that_asks_for_more_is_offered_the_memory_it_had(agent, app):
    other = agent.new_memory()
    app.connect(other, access="read")
    offered = re.search(r'<option value="[^:]+:([^"]+)" selected', app.ask(agent).text)
    assert offered[1] == other.memory_id
