"""What must hold on every page. The pages are found by following links, so a new one is checked."""

import re

import httpx
import pytest

from tests.support.browser import another_page, assert_accessible
from tests.support.tour import tour

PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def demo(server, signed_in):
    owner = signed_in[0]
    variables = {"AWARENESS_BASE_URL": owner.url, "AWARENESS_API_KEY": owner.key}
    return server.run("demo", **variables).stdout.split()[-1].removeprefix(server.url)


def pages_from(server, page, home):
    cookies = {each["name"]: each["value"] for each in page.context.cookies()}
    with httpx.Client(base_url=server.url, cookies=cookies, trust_env=False) as client:
        found = tour(client.get, home, f"{home}/search?q=why+do+we+deploy+last+month")
    return {kind: server.url + addresses[0] for kind, addresses in found.items()}


def assert_sound(page):
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url


def test_every_full_page_is_accessible_and_fits_a_phone(server, signed_in, demo):
    pages = pages_from(server, signed_in[1], demo)
    assert len(pages) > 35
    state = signed_in[1].context.storage_state()
    with another_page(signed_in[1], viewport=PHONE, storage_state=state) as page:
        for address in pages.values():
            page.goto(address)
            assert_sound(page)


def test_every_empty_page_is_accessible_and_fits_a_phone(server, signed_in, memory):
    pages = pages_from(server, signed_in[1], f"/memories/{memory.memory_id}")
    state = signed_in[1].context.storage_state()
    with another_page(signed_in[1], viewport=PHONE, storage_state=state) as page:
        for address in (x for kind, x in pages.items() if kind.startswith("/memories/ID")):
            page.goto(address)
            assert_sound(page)


def test_no_link_or_form_leaves_the_workspace_to_chance(server, signed_in, demo):
    page = signed_in[1]
    placed = re.compile(r"/(memories/.|w/|accounts/|api/|static/|workspace/new)|[?#]")
    for address in pages_from(server, page, demo).values():
        if "/accounts/" not in address and not address.endswith("/workspace/new"):
            text = page.request.get(address).text()
            targets = re.findall(r'(?:href|action|hx-get|hx-post)="([/?#][^"]*)', text)
            assert [each for each in targets if not placed.match(each)] == [], address
