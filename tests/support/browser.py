"""A real Chromium, which may load nothing but the server's own pages."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.programs import need


@contextmanager
def browser_page(server):
    chromium = need("chromium", "chromium-browser", "google-chrome")
    strays = []

    def guard(route):
        if route.request.url.startswith(f"{server.url}/"):
            route.continue_()
        else:
            strays.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[no_lookups])
        page = browser.new_page()
        page.route("**/*", guard)
        yield page
        browser.close()
    assert strays == []


def approve_device(server, login_url, link, memory=None):
    with browser_page(server) as page:
        page.goto(login_url)
        page.goto(link)
        if memory:
            option = page.locator("option", has_text=memory)
            page.get_by_label("Memory", exact=True).select_option(option.get_attribute("value"))
        page.get_by_role("button", name="Approve", exact=True).click()
        page.get_by_text("Approved.").wait_for()
