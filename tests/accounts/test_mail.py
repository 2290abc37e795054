"""Sign-up, invitations and resets, through Django's SMTP backend and a real mail server."""

import re
import ssl

import pytest
import trustme
from allauth.account.models import EmailAddress
from django.test import Client

from awareness.accounts.models import Member
from awareness.dashboard.workspace import people
from tests.accounts.test_members import PASSWORD, sign_up
from tests.support.smtp import FAULTS, MailServer
from tests.support.variables import settings_from

pytestmark = pytest.mark.slow

NEW = "new@example.com"


def connect(settings, server):
    read = settings_from(EMAIL_URL=server.url, EMAIL_FROM="Awareness <memory@example.com>")
    for name in [name for name in read if "MAIL" in name]:
        setattr(settings, name, read[name])


@pytest.fixture
def smtp(clean, settings):
    with MailServer() as server:
        connect(settings, server)
        yield server


@pytest.fixture(params=FAULTS)
def mend(request, smtp, settings):
    """The server has a fault until this is called."""
    patience = settings.EMAIL_TIMEOUT
    if request.param in ("silent", "stalls"):
        settings.EMAIL_TIMEOUT = 0.2
    smtp.behave(request.param)

    def work():
        assert smtp.mails == []
        settings.EMAIL_TIMEOUT = patience
        smtp.behave(None)

    return work


def confirm(link):
    assert Client().get(link).status_code == 200
    Client().post(link)
    return EmailAddress.objects.get(email=NEW).verified


def ask_for_reset(address):
    return Client().post("/accounts/password/reset/", {"email": address}, follow=True)


def reset_and_sign_in(link, address):
    browser = Client()
    browser.post(browser.get(link).url, {"password1": PASSWORD, "password2": PASSWORD})
    return browser.post("/accounts/login/", {"login": address, "password": PASSWORD}, follow=True)


def invite(agent):
    form = {"role": "viewer", "email": NEW}
    return agent.browser().post("/members/invite", form, follow=True)


def join(link):
    browser = Client()
    assert "invites you" in browser.get(link).text
    sign_up(browser, NEW)
    return Member.across_tenants.get(user__email=NEW).role


def test_someone_signs_up_and_confirms_their_address(smtp, client, settings):
    settings.OPEN_SIGNUP = True
    page = client.get(sign_up(client, NEW).url, follow=True)
    assert "Confirmation email sent" in page.text
    assert smtp.mails[0]["From"] == "Awareness <memory@example.com>"
    assert not EmailAddress.objects.get().verified
    assert confirm(smtp.link_for(NEW))


def test_an_invitation_by_mail_admits_one_person(agent, smtp):
    agent.browser().post("/workspace", {"name": "Café 工房"})
    assert "on its way" in invite(agent).text
    assert smtp.mails[0]["Subject"].strip() == "[Awareness] You are invited to Café 工房"
    link = smtp.link_for(NEW)
    assert (join(link), Client().get(link).status_code) == ("viewer", 404)


def test_a_reset_link_works_once_and_a_stranger_is_told_the_same(agent, smtp):
    assert "on its way" in ask_for_reset("Owner@Example.com").text
    link = smtp.link_for("owner@example.com")
    assert "Workspace: owner" in reset_and_sign_in(link, "owner@example.com").text
    assert "Bad Token" in Client().get(link, follow=True).text
    assert "on its way" in ask_for_reset(NEW).text
    assert "/reset/" not in smtp.link_for(NEW)


def test_sign_up_outlasts_a_fault_and_the_mail_can_be_sent_at_once(smtp, mend, client, settings):
    settings.OPEN_SIGNUP = True
    page = client.get(sign_up(client, NEW).url, follow=True)
    assert all(x in page.text for x in ("Workspace: My workspace", "could not be sent"))
    again = {"email": NEW, "action_send": ""}
    assert "could not be sent" in client.post("/accounts/email/", again, follow=True).text
    mend()
    assert "Confirmation email sent" in client.post("/accounts/email/", again, follow=True).text
    assert confirm(smtp.link_for(NEW))


def test_an_invitation_that_cannot_go_is_shown_as_a_link(agent, smtp, mend, monkeypatch):
    monkeypatch.setattr(people, "MAILS_A_DAY", 1)
    page = invite(agent)
    assert f"The mail to {NEW} could not be sent" in page.text
    mend()
    assert "on its way" in invite(agent).text
    assert "/invitations/" in smtp.link_for(NEW)
    assert join(re.search(r"<pre>.*?(http[^\s<]+)", page.text, re.DOTALL)[1]) == "viewer"


def test_a_reset_that_cannot_go_says_so_to_anyone(agent, smtp, mend, caplog):
    for address in ("owner@example.com", NEW):
        page = ask_for_reset(address)
        assert (page.status_code, "could not be sent" in page.text) == (503, True)
        assert f'value="{address}"' in page.text
    assert ("A mail was not sent" in caplog.text, "@example.com" in caplog.text) == (True, False)
    mend()
    ask_for_reset("owner@example.com")
    link = smtp.link_for("owner@example.com")
    assert "Workspace: owner" in reset_and_sign_in(link, "owner@example.com").text


def test_the_log_has_the_servers_reply_code(smtp, caplog):
    for fault in ("wrong password", "refuses address"):
        smtp.behave(fault)
        ask_for_reset(NEW)
    assert all(x in caplog.text for x in ("SMTPAuthenticationError 535", "Refused 550"))


def test_a_password_that_smtplib_cannot_send_is_no_crash(smtp, settings):
    settings.EMAIL_HOST_PASSWORD = "pässword"
    assert ask_for_reset(NEW).status_code == 503


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
def test_mail_goes_over_tls_only_to_a_trusted_server(clean, settings, monkeypatch, scheme):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    starttls = {"tls_context": context, "require_starttls": True}
    tls = starttls if scheme == "smtp+tls" else {"ssl_context": context}
    with MailServer(scheme, **tls) as server, authority.cert_pem.tempfile() as trusted:
        connect(settings, server)
        assert (ask_for_reset(NEW).status_code, server.mails) == (503, [])
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        assert (ask_for_reset(NEW).status_code, len(server.mails)) == (200, 1)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtps://mail.example.com:587", "EMAIL_USE_TLS"),
        ("smtps://mail.example.com:465", "EMAIL_USE_SSL"),
    ],
)
def test_smtps_encrypts_as_its_port_expects(url, expected):
    read = settings_from(EMAIL_URL=url)
    assert [x for x in ("EMAIL_USE_TLS", "EMAIL_USE_SSL") if read.get(x)] == [expected]
