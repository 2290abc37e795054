"""Ways back in, and what the account pages say when no mail can go."""

from smtplib import SMTPRecipientsRefused

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.test import Client
from redis import RedisError

from awareness.accounts import recovery
from awareness.accounts.login_links import issue_login_link
from awareness.accounts.models import User
from awareness.cli.operator import print_login_link
from awareness.core.errors import Forbidden
from tests.accounts.test_members import PASSWORD, sign_up


@pytest.fixture
def guarded(agent):
    """A member with an authenticator and recovery codes."""
    user = User.objects.get(id=agent.colleague("member").caller.user_id)
    TOTP.activate(user, generate_totp_secret())
    RecoveryCodes.activate(user)
    return user


@pytest.fixture
def mail_server(settings, clean):
    settings.SENDS_MAIL, settings.ACCOUNT_EMAIL_VERIFICATION = True, "optional"


@pytest.fixture
def refusing_mail_server(mail_server, monkeypatch):
    def refuse(*_):
        raise SMTPRecipientsRefused({})

    monkeypatch.setattr("django.core.mail.backends.locmem.EmailBackend.send_messages", refuse)


def follow_new_link(capsys, email, **resets):
    print_login_link(email, **resets)
    return Client().get(capsys.readouterr().out.strip(), follow=True)


def test_no_link_goes_round_a_second_factor_and_the_code_page_says_what_does(guarded, capsys):
    for resets in ({}, {"reset_password": True}):
        page = follow_new_link(capsys, guarded.email, **resets)
        assert page.redirect_chain[-1][0] == "/accounts/2fa/authenticate/"
        assert all(each in page.text for each in ("recovery codes", "login-link --reset-2fa"))


def test_the_operator_removes_a_lost_second_factor_and_all_hear_of_it(
    agent, guarded, capsys, mailoutbox, django_capture_on_commit_callbacks
):
    earlier = issue_login_link(guarded.id)
    with django_capture_on_commit_callbacks(execute=True):
        page = follow_new_link(capsys, guarded.email, reset_second_factor=True)
    assert agent.memory_id in page.redirect_chain[-1][0]
    assert not Authenticator.objects.exists()
    assert Client().get(earlier).status_code == 404
    assert [each.to for each in mailoutbox] == [[guarded.email]]
    log = agent.browser().get("/audit").text
    assert all(x in log for x in ("Removed a second factor", guarded.email, "s operator"))


def test_a_workspaces_owner_cannot_remove_a_second_factor(agent, guarded):
    with pytest.raises(Forbidden):
        recovery.remove_second_factor(guarded, staff=User.objects.get(id=agent.caller.user_id))
    form = {"action": "remove_second_factor", "_selected_action": guarded.id, "confirmed": "1"}
    assert agent.browser().post("/admin/accounts/user/", form, follow=True).status_code == 403
    assert Authenticator.objects.count() == 2


def test_someone_with_no_password_is_led_through_one_to_a_second_factor(agent):
    browser = agent.browser()
    page = browser.get("/accounts/2fa/totp/activate/", follow=True)
    assert (page.status_code, "Set a password first" in page.text) == (200, True)
    form = {"password1": PASSWORD, "password2": PASSWORD}
    page = browser.post(page.redirect_chain[-1][0], form, follow=True)
    page = browser.post(page.redirect_chain[-1][0], {"password": PASSWORD}, follow=True)
    assert "Authenticator secret" in page.text


def test_with_no_mail_server_no_page_says_that_mail_was_sent(agent):
    browser = agent.browser()
    pages = [
        browser.post("/accounts/email/", {"email": "b@example.com", action: ""}, follow=True)
        for action in ("action_add", "action_send")
    ]
    pages.append(Client().post("/accounts/password/reset/", {"email": "b@x.org"}, follow=True))
    pages.append(Client().get("/accounts/confirm-email/"))
    for page in pages:
        assert "sends no mail" in page.text
        assert not any(x in page.text for x in ("email sent", "have sent", "its way", "Re-send"))


def test_sign_up_goes_through_when_the_mail_is_refused(refusing_mail_server, client, settings):
    settings.OPEN_SIGNUP = True
    page = client.get(sign_up(client, "new@example.com").url, follow=True)
    assert "Workspace: My workspace" in page.text
    assert "the mail to confirm it could not be sent" in page.text


def test_a_refused_reset_or_resend_says_so(agent, refusing_mail_server, client):
    for address in ("owner@example.com", "stranger@example.com"):
        page = client.post("/accounts/password/reset/", {"email": address})
        assert (page.status_code, "could not be sent" in page.text) == (503, True)
        assert f'value="{address}"' in page.text
    form = {"email": "owner@example.com", "action_send": ""}
    assert "could not be sent" in agent.browser().post("/accounts/email/", form, follow=True).text


def test_a_second_request_for_a_mail_says_that_none_went(agent, mail_server, mailoutbox):
    browser, form = agent.browser(), {"email": "owner@example.com", "action_send": ""}
    first, second = (browser.post("/accounts/email/", form, follow=True).text for _ in range(2))
    assert ("Confirmation email sent" in first, "No mail was sent" in second) == (True, True)
    assert len(mailoutbox) == 1


def test_a_refused_invitation_mail_gives_the_link_instead(agent, refusing_mail_server):
    page = agent.browser().post("/members/invite", {"role": "member", "email": "g@example.com"})
    assert "The mail to g@example.com could not be sent" in page.text
    assert "/invitations/" in page.text.partition("<pre>")[2].partition("</pre>")[0]


def test_an_outage_at_sign_in_is_told_on_a_page(agent, client, monkeypatch):
    def fail(*_, **__):
        raise RedisError

    monkeypatch.setattr("django.core.cache.backends.redis.RedisCacheClient.get_client", fail)
    page = client.post("/accounts/login/", {"login": "owner@example.com", "password": PASSWORD})
    assert (page.status_code, page["Content-Type"]) == (503, "text/html; charset=utf-8")
    assert "briefly unavailable" in page.text
