"""The official MCP client signs in through a real browser, knowing only the address."""

from contextlib import contextmanager
from queue import Queue
from urllib.parse import urlencode

import httpx
import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.oauth import AuthorizationFailedError, BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.support.browser import (
    PASSWORD,
    assert_accessible,
    browser_page,
    button,
    link,
    set_up_second_factor,
)
from tests.support.oauth_wire import CHALLENGE
from tests.support.server import Account, free_port
from tests.support.stand_in import StandIn


class Editor:
    """The client runs on a thread of its own, and waits there for the browser."""

    def __init__(self, portal, url, own_address):
        self.portal, self.url, self.opened = portal, url, Queue()
        self.browser_auth = BrowserAuth(
            "Editor",
            redirect_uri=f"{own_address}/{{issuer_hash}}/callback",
            open_url=self._open,
            http_client_factory=lambda: httpx2.AsyncClient(trust_env=False, timeout=120),
        )
        self.auth = self.browser_auth.for_server(url)

    async def _open(self, url):
        self.opened.put(url)

    async def _call(self, tool, arguments):
        async with (
            httpx2.AsyncClient(auth=self.browser_auth, trust_env=False, timeout=120) as http,
            Client(streamable_http_client(self.url, http_client=http)) as client,
        ):
            result = await client.call_tool(f"awareness_{tool}", arguments)
        assert not result.is_error
        return result.content[0].text

    def begin(self, tool, **arguments):
        return self.portal.start_task_soon(self._call, tool, arguments)

    def follow(self, page):
        page.goto(self.opened.get(timeout=120))


@contextmanager
def editor_and_browser(server, route):
    own_address = f"http://127.0.0.1:{free_port()}"
    with start_blocking_portal() as portal, browser_page(server, own_address) as page:
        page.on("dialog", lambda question: question.accept())
        yield Editor(portal, server.url + route, own_address), page


def test_a_person_signs_in_with_a_second_factor_and_later_disconnects(server):
    made = server.json("workspace", "create", "Own", "--owner", "oauth@example.com")
    memory = Account(server.url, made["api_key"], made["memory_id"]).new_memory("Payments")
    with editor_and_browser(server, "/mcp") as (editor, page):
        page.goto(made["login_url"])
        page.goto(f"{server.url}/accounts/password/set/")
        for field in page.locator("input[type=password]").all():
            field.fill(PASSWORD)
        button(page, "Set Password").click()
        recovery_code = set_up_second_factor(server, page)
        page.context.clear_cookies()

        recording = editor.begin("record", content="Refunds take five days")
        editor.follow(page)
        page.get_by_label("Email").fill("oauth@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        button(page, "Sign In").click()
        page.get_by_label("Code").fill(recovery_code)
        button(page, "Sign In").click()
        expect(page.locator("main")).to_contain_text("calls itself Editor (unverified)")
        assert_accessible(page)
        page.get_by_role("combobox", name="Memory").select_option(label="Payments · Own (owner)")
        button(page, "Connect").click()
        recording.result(120)
        assert memory.recall("refunds")[0]["content"] == "Refunds take five days"

        before = editor.portal.call(editor.auth.get_access_token)
        assert editor.portal.call(editor.auth.refresh).access_token != before
        assert "five days" in editor.begin("recall", query="refunds").result(120)

        page.goto(f"{server.url}/memories/{memory.memory_id}/connect")
        expect(page.get_by_text(f"{server.url}/mcp", exact=True)).to_be_visible()
        link(page, "Keys").click()
        expect(page.locator("#grants li")).to_contain_text("Payments")
        assert_accessible(page)
        button(page, "Disconnect").click()
        expect(page.get_by_text("No apps yet.")).to_be_visible()

        asking_again = editor.begin("recall", query="refunds")
        editor.follow(page)
        button(page, "Deny").click()
        with pytest.RaisesGroup(
            AuthorizationFailedError, flatten_subgroups=True, allow_unwrapped=True
        ):
            asking_again.result(120)


def test_a_client_that_may_only_read_asks_for_more_and_signs_out(server):
    owner = server.new_account("Acme")
    owner.record("Refunds take five days")
    with editor_and_browser(server, "/mcp/lean") as (editor, page):
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(owner.login_url)
        reading = editor.begin("recall", query="refunds")
        editor.follow(page)
        page.get_by_label("Read only").check()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        button(page, "Connect").click()
        assert "five days" in reading.result(120)

        writing = editor.begin("record", content="Chargebacks take a month")
        editor.follow(page)
        assert "Chargebacks" not in str(owner.recall("chargebacks"))
        button(page, "Connect").press("Enter")
        writing.result(120)
        assert "Chargebacks" in str(owner.recall("chargebacks"))

        token = editor.portal.call(editor.auth.get_access_token)
        editor.portal.call(editor.auth.delete_tokens)
        headers = {"Authorization": f"Bearer {token}"}
        assert httpx.post(editor.url, headers=headers, trust_env=False).status_code == 401


def test_an_app_may_lead_the_browser_on_to_another_site(server):
    with (
        StandIn() as callback,
        StandIn() as home,
        browser_page(server, callback.url, home.url) as page,
    ):
        callback.answer, home.answer = lambda *_: f"{home.url}/done", lambda *_: {}
        metadata = {"redirect_uris": [f"{callback.url}/"]}
        client = httpx.post(f"{server.url}/oauth/register", json=metadata, trust_env=False).json()
        asked = {"client_id": client["client_id"], "response_type": "code"}
        asked |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256"}
        page.goto(server.new_account().login_url)
        page.goto(f"{server.url}/oauth/authorize?{urlencode(asked)}")
        button(page, "Connect").click()
        page.wait_for_url(f"{home.url}/done")
