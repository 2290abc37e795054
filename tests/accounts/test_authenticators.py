"""Second factors and uploads, encrypted at rest, through a change of key."""

import json
import re

import pytest
from allauth.mfa.models import Authenticator
from django.test import Client

from awareness.accounts import jobs
from awareness.accounts.login_links import issue_login_link
from awareness.accounts.models import User
from awareness.cli.reencrypting import reencrypt
from awareness.core import reencryption
from awareness.runtime.errors import CommandError
from tests.support.api import whole_database
from tests.support.totp import code_for
from tests.support.uploads import Sender

OLD, NEW = "0123456789abcdef" * 4, "fedcba9876543210" * 4
PASSWORD = "a made-up phrase"


@pytest.fixture
def enrolled(agent, settings):
    """The secret, as the page showed it."""
    settings.ENCRYPTION_KEYS = [OLD]
    user = User.objects.get(id=agent.caller.user_id)
    user.set_password(PASSWORD)
    user.save()
    browser, page = agent.browser(), "/accounts/2fa/totp/activate/"
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = re.search(r'value="([A-Z2-7]{32})"', browser.get(page).text)[1]
    assert browser.post(page, {"code": code_for(secret)}).status_code == 302
    assert secret not in str(dict(browser.session))
    return secret


def recovery_codes():
    return Authenticator.objects.get(type="recovery_codes").wrap().get_unused_codes()


def sign_in(agent, code):
    browser = Client()
    browser.get(issue_login_link(agent.caller.user_id))
    return browser.post("/accounts/2fa/authenticate/", {"code": code})


def test_all_still_works_after_a_rotation_with_the_old_key_gone(agent, enrolled, settings, capsys):
    assert enrolled not in whole_database()
    used, *unused = recovery_codes()
    assert sign_in(agent, used).status_code == 302
    upload = Sender(agent, {"note.md": "Zebras graze at dawn."}).begin().send_rest()

    settings.ENCRYPTION_KEYS = [NEW, OLD]
    for older in ([2, 1, 1], [0, 0, 0]):
        reencrypt(as_json=True)
        counts = json.loads(capsys.readouterr().out)
        kinds = ("second factors", "lists of uploaded files", "parts of uploads")
        assert [counts[each]["older"] for each in kinds] == older

    settings.ENCRYPTION_KEYS = [NEW]
    assert recovery_codes() == unused
    assert sign_in(agent, code_for(enrolled)).status_code == 302
    assert upload.finish()["added"] == {"card": 1}


def test_a_missing_key_lets_nobody_in_says_why_and_loses_nothing(agent, enrolled, settings):
    settings.ENCRYPTION_KEYS = [NEW]
    page = sign_in(agent, code_for(enrolled))
    assert (page.status_code, page["Content-Type"]) == (503, "text/html; charset=utf-8")
    assert "AWARENESS_ENCRYPTION_KEYS" in page.text
    with pytest.raises(CommandError, match=r"missing: second factors \(2\)\. Add the former key"):
        reencrypt(as_json=False)
    settings.ENCRYPTION_KEYS = [NEW, OLD]
    assert sign_in(agent, code_for(enrolled)).status_code == 302


def test_a_secret_that_an_older_process_stored_works_and_the_worker_encrypts_it(agent, enrolled):
    Authenticator.objects.filter(type="totp").update(data={"secret": enrolled})
    codes = recovery_codes()
    assert sign_in(agent, code_for(enrolled)).status_code == 302
    assert reencryption.survey()["second factors"].plain == 1
    jobs.encrypt_authenticators.run()
    assert enrolled not in whole_database()
    assert (reencryption.survey()["second factors"].current, recovery_codes()) == (2, codes)
