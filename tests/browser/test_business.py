"""A server that sells plans, with its real worker and a stand-in for Stripe."""

import httpx
from playwright.sync_api import expect

from tests.support.browser import browser_page, button, enter_console, link
from tests.support.server import Server
from tests.support.stripe import Stripe, signed
from tests.support.template import migrated


def act_on(server, page, workspace, action):
    page.goto(f"{server.url}/admin/accounts/workspace/")
    page.locator("#searchbar").fill(workspace)
    button(page, "Search").click()
    page.locator(".action-select").check()
    page.get_by_label("Action:").select_option(label=action)
    button(page, "Go").click()
    expect(page.locator(".messagelist")).to_contain_text(": 1.")


def test_an_owner_reaches_a_limit_upgrades_and_goes_on_and_staff_suspend_and_restore(tmp_path):
    def deliver(event):
        body, headers = signed(event)
        httpx.post(f"{server.url}/billing/stripe", content=body, headers=headers, trust_env=False)

    def create_memory(name):
        page.goto(f"{server.url}/memories")
        page.get_by_label("Name").fill(name)
        button(page, "Create a memory").click()

    with Stripe() as stripe:
        variables = {f"AWARENESS_{name}": value for name, value in stripe.settings.items()}
        with (
            migrated(Server(tmp_path, no_proxy="127.0.0.1", **variables)) as server,
            browser_page(server, stripe.url) as page,
        ):
            stripe.deliver, owner = deliver, server.new_account("Acme")
            console = page.context.browser.new_page()
            enter_console(server, console)
            link(console, "Plans").click()
            link(console, "Pro").click()
            console.get_by_label("Stripe price id").fill("price_pro")
            button(console, "Save").click()

            page.goto(owner.login_url)
            owner.new_memory(), owner.new_memory()
            create_memory("Fourth")
            expect(page.get_by_role("alert")).to_contain_text("a limit of 3 memories")
            banner = page.locator(".closable", has_text="See the usage")
            button(banner, "Dismiss").click()
            expect(banner).to_have_count(0)
            page.reload()
            expect(page.locator("h1")).to_have_text("Memories")
            expect(banner).to_have_count(0)
            link(page, "Usage").click()
            button(page, "Choose Pro").click()
            expect(page.get_by_role("region", name="Pro")).to_contain_text("Your plan")
            create_memory("Fourth")
            expect(page.locator("h1")).to_have_text("Connect an agent to Fourth")

            act_on(server, console, "Acme", "Suspend")
            page.reload()
            expect(page.get_by_role("alert")).to_contain_text("suspended")
            assert owner.http.get("/memories").status_code == 403
            act_on(server, console, "Acme", "Restore")
            page.reload()
            expect(page.locator("h1")).to_have_text("Connect an agent to Fourth")
