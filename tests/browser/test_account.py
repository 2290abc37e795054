"""A server that has a mail server and a sign-in provider."""

import re
from email import message_from_bytes, policy

import pytest
from playwright.sync_api import expect

from tests.support.browser import PASSWORD, browser_page, button, link, set_up_second_factor
from tests.support.server import Server, eventually
from tests.support.stand_in import StandIn
from tests.support.template import migrated


class Provider(StandIn):
    def answer(self, method, path, fields):
        if path == "/authorize":
            return f"{fields['redirect_uri']}?code=made-up&state={fields['state']}"
        endpoints = {"authorization": "authorize", "token": "token", "userinfo": "me"}
        return {
            "/token": {"access_token": "made-up", "token_type": "Bearer"},
            "/me": {"sub": "1", "email": "guest@example.com", "email_verified": True},
        }.get(path) or {f"{name}_endpoint": f"{self.url}/{to}" for name, to in endpoints.items()}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with Provider() as provider:
        settings = {"EMAIL_URL": f"filemail:///{folder}/mail", "OIDC_URL": provider.url}
        for name in ("OIDC", "GITHUB", "GOOGLE"):
            settings |= {f"{name}_CLIENT_ID": "made-up", f"{name}_CLIENT_SECRET": "made-up"}
        variables = {f"AWARENESS_{name}": value for name, value in settings.items()}
        with (
            migrated(Server(folder, no_proxy="127.0.0.1", **variables)) as server,
            browser_page(server, provider.url) as page,
        ):
            yield server, page


def mailed_link(server, part):
    def find():
        mails = [
            message_from_bytes(x.read_bytes(), policy=policy.default)
            for x in (server.folder / "mail").glob("*")
        ]
        return re.search(rf"http\S+{part}\S+", "".join(each.get_content() for each in mails))

    return eventually(find)[0]


def test_a_provider_signs_in_only_whoever_was_invited(site):
    server, page = site

    def sign_in():
        page.goto(f"{server.url}/accounts/login/")
        expect(page.locator("main .button[href]")).to_have_count(3)
        link(page, "Single sign-on").click()
        button(page, "Continue").click()

    sign_in()
    expect(page.locator("h1")).to_have_text("Sign-up is by invitation")
    page.goto(server.new_account("Acme").login_url)
    link(page, "Members").click()
    page.get_by_label("Email").fill("guest@example.com")
    button(page, "Create an invitation").click()
    expect(page.get_by_text("on its way")).to_be_visible()
    page.context.clear_cookies()
    page.goto(mailed_link(server, "/invitations/"))
    sign_in()
    expect(page.get_by_label("Workspace: Acme")).to_be_visible()


def test_a_password_is_reset_by_mail_and_a_second_factor_is_then_asked_for(site):
    server, page = site

    def sign_in():
        page.context.clear_cookies()
        page.goto(server.url)
        page.get_by_label("Email").fill("owner@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        button(page, "Sign In").click()

    server.json("workspace", "create", "Own", "--owner", "owner@example.com")
    page.context.clear_cookies()
    page.goto(f"{server.url}/accounts/password/reset/")
    page.get_by_label("Email").fill("owner@example.com")
    button(page, "Reset My Password").click()
    page.goto(mailed_link(server, "/reset/key/"))
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    button(page, "Change Password").click()
    sign_in()

    recovery_code = set_up_second_factor(server, page)

    sign_in()
    expect(page.locator("h1")).to_have_text("Two-Factor Authentication")
    # A sign-in link does not go round it.
    page.goto(server.run("login-link", "owner@example.com").stdout.strip())
    page.get_by_label("Code").fill(recovery_code)
    button(page, "Sign In").click()
    expect(page.get_by_label("Workspace: Own")).to_be_visible()
