"""A real Chromium, which may load nothing but the server's own pages."""

from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import need, npm_installed
from tests.support.totp import code_for

PASSWORD = "a long made-up phrase"

_openers = {}

# Generous, and it measures nothing.
expect.set_options(timeout=20_000)


@contextmanager
def browser_page(server, *other_origins):
    """The test fails if a page asks another site for anything, or breaks its policy or a script."""
    # The first is the same engine without the window around it, and takes less time.
    chromium = need("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    allowed, faults = tuple(f"{each}/" for each in (server.url, *other_origins)), []

    def note_console(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    with sync_playwright() as playwright:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[no_lookups])

        def open_page(**options):
            options = {"viewport": {"width": 1440, "height": 900}, "timezone_id": "UTC", **options}
            # The proxy of the tests signs its own certificate.
            context = browser.new_context(ignore_https_errors=True, **options)
            context.on("request", lambda x: x.url.startswith(allowed) or faults.append(x.url))
            context.on("console", note_console)
            context.on("weberror", lambda each: faults.append(each.error))
            return context.new_page()

        _openers[browser] = open_page
        yield open_page()
        del _openers[browser]
        browser.close()
    assert faults == []


@contextmanager
def another_page(page, **options):
    """A second person's browser, with cookies of its own. It accepts every question."""
    other = _openers[page.context.browser](**options)
    other.on("dialog", lambda question: question.accept())
    yield other
    other.context.close()


def assert_accessible(page):
    """axe-core finds no serious fault in the page as it stands, in light or in dark."""
    if not page.evaluate("Boolean(window.axe)"):
        modules = npm_installed(Path(__file__).parents[1] / "browser")
        page.evaluate((modules / "axe-core/axe.min.js").read_text())
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")
        serious = [
            (each["id"], node["html"][:200], node["failureSummary"])
            for each in found["violations"]
            if each["impact"] in ("serious", "critical")
            for node in each["nodes"][:3]
        ]
        assert serious == [], f"{page.url} in {scheme}"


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
