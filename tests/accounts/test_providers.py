"""Signing in through allauth's GitHub and Google providers, against stand-ins."""

from importlib import import_module
from types import ModuleType

import httpx
import pytest
from allauth.account.models import EmailAddress
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers import registry
from django.test import Client
from django.urls import include, path

from awareness import urls
from awareness.accounts import members
from awareness.accounts.models import Member, User
from tests.support.providers import CLIENT_ID, SECRET, GitHub, Google
from tests.support.server import free_port
from tests.support.variables import settings_from

only_github = pytest.mark.parametrize("provider", [GitHub], indirect=True)


@pytest.fixture
def install(clean, settings, monkeypatch):
    """What a server does at its start, for a provider whose variables are set."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def start(name, **variables):
        package = f"allauth.socialaccount.providers.{name}"
        read = settings_from(**variables)
        assert package in read["INSTALLED_APPS"]
        settings.SOCIALACCOUNT_PROVIDERS = read["SOCIALACCOUNT_PROVIDERS"]
        (provider,) = import_module(f"{package}.provider").provider_classes
        monkeypatch.setitem(registry.provider_map, name, provider)
        routes = ModuleType("routes")
        routes.urlpatterns = [*urls.urlpatterns, path("accounts/", include(f"{package}.urls"))]
        settings.ROOT_URLCONF = routes
        return provider

    return start


@pytest.fixture(params=[GitHub, Google])
def provider(request, install, settings, monkeypatch):
    settings.OPEN_SIGNUP = True
    with request.param() as stand_in:
        prefix = f"{stand_in.name.upper()}_CLIENT"
        # With the spaces that come with pasting.
        variables = {f"{prefix}_ID": f" {CLIENT_ID} ", f"{prefix}_SECRET": f"{SECRET}\n"}
        adapter = install(stand_in.name, **variables).oauth2_adapter_class
        paths = {"authorize": "authorize", "access_token": "token", "identity": "userinfo"}
        for name, to in (paths | {"profile": "user", "emails": "user/emails"}).items():
            monkeypatch.setattr(adapter, f"{name}_url", f"{stand_in.url}/{to}", raising=False)
        keys = "allauth.socialaccount.providers.google.views.CERTS_URL"
        monkeypatch.setattr(keys, f"{stand_in.url}/certs")
        yield stand_in


def sign_in(provider, browser=None, query=""):
    browser = browser or Client()
    away = browser.post(f"/accounts/{provider.name}/login/{query}").url
    assert away.startswith(provider.url)
    return browser.get(httpx.get(away, trust_env=False).headers["Location"], follow=True)


def is_in(page, workspace="My workspace"):
    return f"Workspace: {workspace}" in page.text


def addresses():
    return dict(EmailAddress.objects.values_list("email", "verified"))


def test_a_person_is_known_by_their_id_whatever_their_address_becomes(provider):
    provider.address = "Ada@Example.com"
    assert is_in(sign_in(provider))
    provider.address = "lovelace@example.com"
    assert is_in(sign_in(provider))
    assert (User.objects.get().email, addresses()) == ("ada@example.com", {"ada@example.com": True})


def test_closed_sign_up_admits_only_whoever_holds_an_invitation(agent, provider, settings):
    settings.OPEN_SIGNUP = False
    assert "Sign-up is by invitation" in sign_in(provider).text
    assert not SocialAccount.objects.exists()
    browser = Client()
    browser.get(members.invite(agent.caller, "viewer"))
    assert is_in(sign_in(provider, browser), "owner")
    assert Member.across_tenants.get(user__email=provider.address).role == "viewer"
    assert is_in(sign_in(provider), "owner")
    provider.person, provider.address = 2, "other@example.com"
    assert "Sign-up is by invitation" in sign_in(provider).text


def test_a_denial_makes_no_account_and_keeps_the_invitation(agent, provider, settings):
    settings.OPEN_SIGNUP, provider.denies = False, True
    browser = Client()
    browser.get(members.invite(agent.caller, "member"))
    page = sign_in(provider, browser)
    assert ("cancel" in page.text, SocialAccount.objects.count()) == (True, 0)
    provider.denies = False
    assert is_in(sign_in(provider, browser), "owner")


def test_an_address_that_the_provider_has_not_verified_is_not_verified_here(provider):
    provider.is_verified = False
    assert is_in(sign_in(provider))
    assert addresses() == {"ada@example.com": False}


@pytest.mark.parametrize("is_verified", [True, False])
def test_an_address_opens_nobodys_account_until_they_connect_it(agent, provider, is_verified):
    provider.address, provider.is_verified = "owner@example.com", is_verified
    browser = Client()
    sign_in(provider, browser)
    page = browser.post("/accounts/3rdparty/signup/", {"email": provider.address})
    assert ("already exists" in page.text, SocialAccount.objects.count()) == (True, 0)
    sign_in(provider, agent.browser(), "?process=connect")
    assert is_in(sign_in(provider), "owner")


def test_with_no_address_from_the_provider_one_is_asked_for(agent, provider, settings):
    settings.OPEN_SIGNUP, provider.address = False, None
    browser = Client()
    browser.get(members.invite(agent.caller, "member"))
    form = sign_in(provider, browser).redirect_chain[-1][0]
    assert is_in(browser.post(form, {"email": "typed@example.com"}, follow=True), "owner")
    assert addresses()["typed@example.com"] is False


@only_github
def test_a_private_address_is_used_and_no_unverified_one_is_taken_beside_it(provider):
    provider.others = {"work@example.com": True, "someone.else@example.com": False}
    assert is_in(sign_in(provider))
    assert User.objects.get().email == "ada@example.com"
    assert addresses() == {"ada@example.com": True, "work@example.com": True}


@only_github
def test_a_public_address_that_is_another_accounts_does_no_harm(agent, provider):
    provider.public, provider.others = "owner@example.com", {"owner@example.com": True}
    assert is_in(sign_in(provider))
    assert SocialAccount.objects.get().user.email == "ada@example.com"


def test_a_second_factor_is_still_asked_for(provider):
    sign_in(provider)
    TOTP.activate(User.objects.get(), generate_totp_secret())
    assert sign_in(provider).redirect_chain[-1][0] == "/accounts/2fa/authenticate/"


@pytest.mark.parametrize("fault", [{"secret": "another"}, {"is_down": True}], ids=str)
def test_a_failure_leads_back_to_signing_in_and_is_logged(provider, caplog, fault):
    vars(provider).update(fault)
    page = sign_in(provider)
    assert (page.status_code, "Try again</a>" in page.text, User.objects.count()) == (401, True, 0)
    assert f"through {provider.name} failed" in caplog.text
    assert SECRET not in caplog.text
    assert "secret" not in fault or provider.WRONG_CLIENT[1]["error"] in caplog.text


def test_an_openid_provider_that_is_down_is_no_crash(install):
    issuer = f"http://127.0.0.1:{free_port()}"
    install("openid_connect", OIDC_CLIENT_ID="1", OIDC_CLIENT_SECRET="2", OIDC_URL=issuer)
    page = Client().post("/accounts/oidc/sso/login/")
    assert (page.status_code, "cannot be reached" in page.text) == (503, True)
