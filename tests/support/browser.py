"""A real Chromium, which may load nothing but the server's own pages."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import need
from tests.support.totp import code_for

PASSWORD = "a long made-up phrase"

# Generous, and it measures nothing.
expect.set_options(timeout=20_000)


@contextmanager
def browser_page(server, *other_origins):
    """The test fails if a page asks another site for anything, or breaks its policy or a script."""
    chromium = need("chromium", "chromium-browser", "google-chrome")
    allowed, faults = tuple(f"{each}/" for each in (server.url, *other_origins)), []

    def note_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with sync_playwright() as playwright:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[no_lookups])
        # The proxy of the tests signs its own certificate.
        page = browser.new_page(viewport={"width": 1440, "height": 900}, ignore_https_errors=True)
        page.on("request", lambda each: each.url.startswith(allowed) or faults.append(each.url))
        page.on("console", note_console)
        page.on("pageerror", lambda error: faults.append(error))
        yield page
        browser.close()
    assert faults == []


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def approve_device(server, login_url, approval_url, memory=None):
    with browser_page(server) as page:
        page.goto(login_url)
        page.goto(approval_url)
        if memory:
            option = page.locator("option", has_text=memory)
            page.get_by_role("combobox", name="Memory").select_option(option.get_attribute("value"))
        page.get_by_role("button", name="Approve", exact=True).click()
        page.get_by_text("Approved.").wait_for()


def set_up_second_factor(server, page):
    """Returns a recovery code."""
    page.goto(f"{server.url}/accounts/2fa/totp/activate/")
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Confirm").click()
    secret = page.get_by_label("Authenticator secret").input_value()
    page.get_by_label("Authenticator code").fill(code_for(secret))
    button(page, "Activate").click()
    return page.locator("textarea").input_value().split()[0]


def enter_console(server, page):
    page.goto(server.run("staff", "staff@example.com").stdout.strip())
    page.goto(f"{server.url}/accounts/password/set/")
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    button(page, "Set Password").click()
    recovery_code = set_up_second_factor(server, page)
    page.goto(f"{server.url}/admin/")
    page.get_by_label("Code").fill(recovery_code)
    button(page, "Confirm").click()
