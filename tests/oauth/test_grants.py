"""Grants are listed, audited and ended as keys are."""

import pytest
from django.utils import timezone

from awareness.accounts import audit_log, members
from awareness.accounts.models import User, Workspace
from awareness.workflows import onboarding, staff
from tests.support.oauth import App


def audited(agent):
    lines = audit_log.in_words(agent.caller.workspace_id, audit_log.entries(agent.caller))
    return [(x.who, x.what, x.target) for x in lines if x.entry.action.startswith("grant.")]


def test_it_is_listed_beside_keys_and_disconnected_there(agent, app):
    member, viewer = agent.colleague("member"), agent.colleague("viewer")
    grant_id = app.connect(member).renew().grant.id
    for person, sees in [(member, True), (agent, True), (viewer, False)]:
        page = person.browser().get("/keys").text
        assert page.count(f'id="grant-{grant_id}"') == sees
        assert f'id="key-{grant_id}"' not in page
    assert "Editor" in agent.browser().get("/keys?q=edit").text
    assert "Editor" not in agent.browser().get("/keys?q=other").text

    assert viewer.browser().post(f"/grants/{grant_id}/revoke").status_code == 404
    assert app.works()
    assert agent.browser().post(f"/grants/{grant_id}/revoke").status_code == 302
    assert not app.works()
    assert str(grant_id) not in agent.browser().get("/keys").text
    assert audited(agent) == [
        ("owner@example.com", "Disconnected an app", "Editor"),
        ("member@example.com", "Connected an app", "Editor"),
    ]


ENDINGS = {
    "member": lambda owner, x: members.remove_member(owner.caller, x.member_id),
    "memory": lambda owner, x: owner.ok("DELETE", f"/api/v1/memories/{x.memory_id}"),
    "workspace": lambda owner, x: onboarding.close_workspace(owner.caller),
    "account": lambda owner, x: User.objects.filter(id=x.member.user_id).update(is_active=False),
    "api": lambda owner, x: owner.ok("DELETE", f"/api/v1/apikeys/{x.id}"),
    "staff": lambda owner, x: staff.revoke_key(User.objects.create_superuser("s@example.com"), x),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_ends_in_every_way_that_a_key_does(agent, app, ending):
    member, waiting = agent.colleague("member"), App()
    code = waiting.code(member)
    assert app.connect(member).works()
    ENDINGS[ending](agent, app.grant)
    assert not app.works()
    assert app.refresh().json()["error"] == "invalid_grant"
    # A code that was not yet exchanged belongs to another grant, which the last two leave alone.
    assert (waiting.exchange(code).status_code == 200) == (ending in ("api", "staff"))


def test_joining_again_does_not_bring_it_back(agent, app):
    app.connect(member := agent.colleague("member"))
    members.remove_member(agent.caller, member.caller.member_id)
    assert audited(agent)[0][2] == "A key of member@example.com, who left"
    agent.colleague("member")
    assert not app.works()


def test_a_lowered_role_lowers_it(agent, app):
    app.connect(member := agent.colleague("member"))
    members.change_role(agent.caller, member.caller.member_id, "viewer")
    # Signing in again would not help, so the client is not challenged.
    assert (
        "viewer role cannot write"
        in app.call("record", content="x").json()["result"]["content"][0]["text"]
    )
    assert app.works()
    assert agent.contents() == []


def test_a_suspension_stops_it(agent, connected):
    Workspace.objects.update(suspended_at=timezone.now())
    assert connected.call().status_code == 403
    assert App().decide(agent).status_code == 403
    Workspace.objects.update(suspended_at=None)
    assert connected.works()
