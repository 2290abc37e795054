"""Search and Files."""

from playwright.sync_api import expect

from tests.support.browser import another_page, assert_accessible, button, link
from tests.support.isolation_cases import CITED
from tests.support.notes import PROJECT_NOTES

RETRY = "src/pay/retry.py"
HOSTILE = "<img src=x onerror=alert(1)>"


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_old_results_never_stand_under_a_new_query(memory, visit):
    memory.record(None, events=PROJECT_NOTES)
    page = visit("search?q=uploads at the proxy")
    old, new = page.get_by_text("25 MB"), page.get_by_text("Wednesday")
    expect(old).to_be_visible()

    page.route("**/search?*", lambda route: route.abort())
    page.get_by_role("searchbox").fill("on-call rota")
    expect(page.get_by_text("This search was not made.")).to_be_visible()
    expect(page.get_by_text("The server is not answering")).to_be_visible()
    expect(old).to_be_hidden()
    page.unroute("**/search?*")
    # Coming back to the tab refreshes the page, whose address still has the old query.
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(new).to_be_visible()
    expect(page.get_by_text("for “on-call rota”")).to_be_visible()

    held = []
    page.route("**/search?*", lambda route: held.append(route))
    page.get_by_role("searchbox").fill("uploads at the proxy")
    expect(page.get_by_text("Searching…")).to_be_visible()
    expect(new).to_be_hidden()
    held[0].fulfill(status=502, body="Bad gateway")
    page.unroute("**/search?*")
    button(page, "Try again").click()
    expect(old).to_be_visible()


def test_a_bad_filter_is_explained_beside_its_field(memory, visit):
    memory.record("Retry the charge", files=[RETRY])
    page = visit("search?q=retry&file=/home/ada/retry.py")
    field = page.get_by_label("File or folder")
    expect(field).to_have_accessible_description(
        "Must be relative to the project, and inside it, as in src/app.py."
    )
    assert_accessible(page)
    field.fill("src/pay")
    expect(page.get_by_text("1 hit for")).to_be_visible()
    expect(page.locator(".problem")).to_have_count(0)
    page.get_by_label("From").fill("2026-03-02")
    page.get_by_label("Before").fill("2026-03-01")
    expect(page.get_by_label("Before")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_text("1 hit for")).to_be_hidden()


def test_a_day_is_read_in_the_browsers_zone(server, signed_in, memory):
    memory.record("Deployed late", timestamp="2026-03-01T20:00:00Z")
    with another_page(signed_in[1], timezone_id="Asia/Tokyo") as page:
        page.context.add_cookies(signed_in[1].context.cookies())
        page.goto(f"{server.url}/memories/{memory.memory_id}/search?q=deploy+on+2026-03-02")
        expect(page.locator(".understood")).to_have_text(
            "Read “2026-03-02” as 2026-03-02 (Asia/Tokyo)."
        )


def test_more_hits_follow_on_from_the_last(memory, visit):
    memory.record(None, events=[f"Zebra number {n} grazes" for n in range(30)])
    page = visit("search")
    page.keyboard.type("zebra")
    link(page, "Show more").click()
    expect(page.locator(".hits > li")).to_have_count(30)
    expect(page.locator("#hit-21")).to_be_in_viewport()
    page.keyboard.press("Tab")
    expect(page.locator("#hit-21 a.title")).to_be_focused()


def test_a_hit_leads_to_its_files_story_and_back_on_a_phone(memory, visit):
    odd = f"src/{HOSTILE}/{'long' * 30}.py"
    turn = {"session_id": "s", "source": HOSTILE, "branch": "fix/" + "tries" * 20}
    memory.record(f"Why six? {HOSTILE}", actor="user", **turn)
    memory.record("Made it five tries.", actor="assistant", files=[RETRY, odd], tags=[odd], **turn)
    card = {"summary": f"Never raise it. {HOSTILE}", "citations": [CITED | {"path": RETRY}]}
    memory.call("POST", f"/memories/{memory.memory_id}/insights/knowledge-cards", card)
    page = visit("search?q=five tries")
    page.set_viewport_size({"width": 375, "height": 700})
    try:
        for way_on in (link(page, odd), link(page, "Files").last, link(page, RETRY)):
            expect(way_on).to_be_visible()
            assert_accessible(page)
            assert (fits(page), page.locator("main img").count()) == (True, 0)
            way_on.click()
        expect(page.locator("#cards")).to_contain_text(f"Never raise it. {HOSTILE}")
        expect(page.locator("#changes")).to_contain_text(f"Why six? {HOSTILE}")
        assert_accessible(page)
        link(page, "src").click()
        page.get_by_role("searchbox").fill("RETRY")
        expect(page.locator(".paths li")).to_have_text([RETRY])
        link(page, "Search about this folder").click()
        expect(page.get_by_label("File or folder")).to_have_value("src")
    finally:
        page.set_viewport_size({"width": 1440, "height": 900})
