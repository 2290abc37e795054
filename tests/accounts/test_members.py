import pytest
from django.test import Client
from django.utils import timezone

from awareness.accounts import members
from awareness.accounts.login_links import issue_login_link
from awareness.accounts.models import Invitation, LoginLink, Member, User
from awareness.core.errors import Conflict, Forbidden
from tests.support.api import whole_database

PASSWORD = "a long made-up phrase"


def sign_up(browser, email):
    form = {"email": email, "password1": PASSWORD, "password2": PASSWORD}
    return browser.post("/accounts/signup/", form)


def test_sign_up_is_by_invitation(clean, client):
    assert "by invitation" in sign_up(client, "new@example.com").text
    assert not User.objects.exists()
    assert "/accounts/signup/" not in client.get("/accounts/login/").text


def test_open_sign_up_gives_a_workspace_of_ones_own(agent, client, settings):
    settings.OPEN_SIGNUP = True
    assert "/accounts/signup/" in client.get("/accounts/login/").text
    sign_up(client, "new@example.com")
    member = Member.across_tenants.get(user__email="new@example.com")
    assert (member.role, member.workspace_id == agent.caller.workspace_id) == ("owner", False)


def test_an_invitation_admits_one_person_in_its_role(agent):
    link = members.invite(agent.caller, "viewer")
    first, second = Client(), Client()
    first.get(link)
    second.get(link)
    assert link.rpartition("/")[2] not in whole_database()
    sign_up(first, "first@example.com")
    sign_up(second, "second@example.com")
    assert [(each.user.email, each.role) for each in members.list_members(agent.caller)] == [
        ("owner@example.com", "owner"),
        ("first@example.com", "viewer"),
    ]
    assert not User.objects.filter(email="second@example.com").exists()

    again = Client()
    again.post("/accounts/login/", {"login": "first@example.com", "password": PASSWORD})
    assert "first@example.com" in again.get("/members").text


def test_someone_with_an_account_joins_by_pressing_the_button(agent, outsider):
    link, browser = members.invite(agent.caller, "member"), outsider.browser()
    browser.get(link)
    assert members.list_members(agent.caller).count() == 1
    assert agent.memory_id in browser.post(link, follow=True).text


def test_an_invitation_expires(agent, client):
    link = members.invite(agent.caller, "member")
    Invitation.across_tenants.update(expires_at=timezone.now())
    assert client.get(link).status_code == 404


def test_only_admins_invite_and_only_owners_touch_owners(agent):
    member, admin = agent.colleague("member").caller, agent.colleague("admin").caller
    members.invite(admin, "admin")
    for forbidden in (
        lambda: members.invite(member, "viewer"),
        lambda: members.change_role(member, member.member_id, "admin"),
        lambda: members.invite(admin, "owner"),
        lambda: members.change_role(admin, admin.member_id, "owner"),
        lambda: members.remove_member(admin, agent.caller.member_id),
    ):
        with pytest.raises(Forbidden):
            forbidden()


def test_the_last_owner_stays(agent):
    with pytest.raises(Conflict):
        members.change_role(agent.caller, agent.caller.member_id, "admin")
    members.change_role(agent.caller, agent.colleague("admin").caller.member_id, "owner")
    members.remove_member(agent.caller, agent.caller.member_id)
    assert [each.role for each in members.list_members(agent.caller)] == ["owner"]


def test_a_login_link_works_once(agent):
    link = issue_login_link(agent.caller.user_id)
    assert agent.memory_id in Client().get(link, follow=True).text
    assert Client().get(link).status_code == 404


def test_a_login_link_expires(agent, client):
    link = issue_login_link(agent.caller.user_id)
    LoginLink.objects.update(expires_at=timezone.now())
    assert client.get(link).status_code == 404
