import json
import re
import subprocess

import httpx
from playwright.sync_api import expect

from tests.support.api import tool_call
from tests.support.browser import approve_device, browser_page
from tests.support.server import Account, Server


def test_a_person_types_a_code_and_carries_the_key_to_a_client_that_never_polls(server):
    account = server.new_account()
    flow = account.call("POST", "/auth/device/init", {"client_id": "opencode-plugin"})
    with browser_page(server) as page:
        page.goto(account.login_url)
        page.goto(flow["verification_uri"])
        page.get_by_label("The code that it shows").fill(flow["user_code"].lower())
        page.get_by_role("button", name="Continue").click()
        page.get_by_role("button", name="Approve and show settings").click()
        shown = page.locator("pre", has_text="AWARENESS_API_KEY").inner_text()
    key, memory_id = re.search(r"KEY=(\S+)\s.*ID=(\S+)", shown).groups()
    assert Account(server.url, key, memory_id).record("x")["written"] == 1


def test_an_invited_person_signs_up(server):
    with browser_page(server) as page:
        page.goto(server.new_account("Acme").login_url)
        page.get_by_role("link", name="Members").click()
        page.get_by_role("button", name="Create an invitation").click()
        link = page.locator("pre").inner_text()
        page.context.clear_cookies()
        page.goto(link)
        page.get_by_role("link", name="Create an account").click()
        page.get_by_label("Email").fill("invited@example.com")
        for field in page.locator("input[type=password]").all():
            field.fill("a long made-up phrase")
        page.get_by_role("button", name="Sign Up").click()
        page.get_by_role("link", name="Members").click()
        assert "invited@example.com" in page.locator("main").inner_text()
        assert page.get_by_label("Workspace: Acme").is_visible()


def test_the_api_reference_needs_no_cdn(server):
    with browser_page(server) as page:
        page.goto(f"{server.url}/api/docs")
        page.get_by_text("Search a memory").click()
        assert "token_budget" in page.locator(".body-param__example").first.inner_text()


def test_connect_to_a_remote_server_makes_the_projects_memory_on_approval(server, tmp_path):
    account, laptop = server.new_account(), Server(tmp_path / "shop")
    command = [laptop.program, "connect", server.url]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=laptop.env, cwd=laptop.cwd, **pipes) as connect:
        try:
            approve_device(server, account.login_url, connect.stderr.readline().split()[1])
            assert "/k/awt_" in connect.communicate(timeout=60)[0]
        finally:
            connect.kill()
    laptop.run("record", "Written from the laptop.")
    (shop,) = [memory for memory in account.call("GET", "/memories") if memory["name"] == "shop"]
    assert Account(server.url, account.key, shop["id"]).recall("laptop")


def test_a_first_sign_in_leads_to_settings_that_work_and_turns_green(server):
    account = server.new_account()
    keys = len(account.call("GET", "/apikeys"))
    with browser_page(server) as page:
        page.goto(account.login_url)
        expect(page.get_by_text("Waiting for an agent.")).to_be_visible()
        page.get_by_role("button", name="Create a key and fill it in").click()
        expect(page.get_by_text("These settings hold a new key.")).to_be_visible()
        cursor = json.loads(page.locator("h3:has-text('Cursor') + div pre").inner_text())
        (settings,) = cursor["mcpServers"].values()
        call = tool_call("awareness_record", content="The first.")
        httpx.post(settings["url"], headers=settings["headers"], json=call, trust_env=False)
        expect(page.locator(".notice.good")).to_contain_text("Connected.")
        page.reload()
        expect(page.locator("main")).not_to_contain_text("These settings hold a new key.")
    assert len(account.call("GET", "/apikeys")) == keys + 2, "One key and its token."
