"""What every form and live region gets from the shared scripts."""

import re

from playwright.sync_api import expect

from tests.support.browser import PASSWORD, another_page, button, link
from tests.support.server import eventually

TEXT = "Typed with care"


def entries(memory):
    journal = memory.call("GET", f"/memories/{memory.memory_id}/journal")
    return [each["content"] for each in journal["entries"]]


def type_an_entry(page, text=TEXT):
    page.locator("[name=content]").fill(text)
    page.locator("[name=topic]").fill("deploys")


def hold_posts(page):
    held = []
    page.route(
        "**/journal", lambda x: held.append(x) if x.request.method == "POST" else x.fallback()
    )
    return held


def wait_for(page, condition):
    eventually(lambda: page.wait_for_timeout(20) or condition())


def test_typed_text_outlasts_a_reload_until_it_is_saved_or_discarded(memory, visit):
    page = visit("journal")
    type_an_entry(page)
    page.reload()
    expect(page.locator("[name=content]")).to_have_value(TEXT)
    button(page, "Discard it").click()
    expect(page.locator("[name=content]")).to_have_value("")
    page.reload()
    type_an_entry(page, "Second")
    button(page, "Add").click()
    expect(page.locator(".toast.success")).to_be_visible()
    page.reload()
    expect(page.locator("[name=content]")).to_have_value("")
    assert entries(memory) == ["Second"]


def test_what_is_typed_while_a_form_is_on_its_way_is_kept(memory, visit):
    page = visit("journal")
    held = hold_posts(page)
    type_an_entry(page, "First")
    button(page, "Add").click()
    wait_for(page, lambda: held)
    button(page, "Add").click()
    page.locator("[name=content]").fill("Second")
    held[0].continue_()
    expect(page.locator("main .prose")).to_have_text("First")
    expect(page.locator("[name=content]")).to_have_value("Second")
    expect(page.locator("[name=content]")).to_be_focused()
    page.unroute_all()
    assert (len(held), entries(memory)) == (1, ["First"])


def test_a_form_whose_answer_was_lost_is_sent_again_and_done_once(visit, signed_in):
    page = visit("")
    link(page, "Keys").click()

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/keys", lose_the_answer, times=1)
    page.locator("main [name=name]").fill("Only once")
    button(page, "Create a key").click()
    expect(page.get_by_role("alert")).to_contain_text("may not have been done")
    button(page, "Create a key").dblclick()
    expect(page.locator("main pre")).to_contain_text("aw_")
    page.reload()
    assert [x["name"] for x in signed_in[0].call("GET", "/apikeys")].count("Only once") == 1


def test_a_refusal_stands_beside_its_field_and_takes_the_focus(visit):
    page = visit("journal")
    type_an_entry(page)
    page.locator("[name=topic]").fill("   ")
    button(page, "Add").click()
    topic = page.locator("[name=topic]")
    expect(topic).to_have_accessible_description("Fill this in.")
    expect(topic).to_be_focused()
    expect(page.locator("[name=content]")).to_have_value(TEXT)


def test_an_ended_sign_in_is_named_and_the_text_is_there_after_the_next(server, signed_in):
    owner = server.new_account("Returning")
    with another_page(signed_in[1]) as page:
        page.goto(owner.login_url)
        email = page.locator(".side footer a").inner_text()
        page.goto(f"{server.url}/accounts/password/set/")
        for field in page.locator("input[type=password]").all():
            field.fill(PASSWORD)
        button(page, "Set Password").click()
        page.goto(f"{server.url}/memories/{owner.memory_id}/journal")
        type_an_entry(page)
        page.context.clear_cookies()
        button(page, "Add").click()
        link(page, "Sign in again").click()
        page.get_by_label("Email").fill(email)
        page.get_by_label("Password").fill(PASSWORD)
        button(page, "Sign In").click()
        expect(page.locator("[name=content]")).to_have_value(TEXT)

        # A sign-in in another tab changes the token that this one's forms hold.
        tab = page.context.new_page()
        page.context.clear_cookies()
        tab.goto(server.run("login-link", email).stdout.strip())
        button(page, "Add").click()
        expect(page.locator("main .prose")).to_have_text(TEXT)
        expect(page.locator("[name=content]")).to_have_value("")
        assert entries(owner) == [TEXT]

        type_an_entry(page, "Not in the other's name")
        page.context.clear_cookies()
        tab.goto(server.new_account("Other").login_url)
        button(page, "Add").click()
        expect(page.get_by_role("alert")).to_contain_text("now signed in as")


def test_times_are_in_the_viewers_zone_from_the_first_page_on(server, signed_in):
    owner = server.new_account("Far east")
    event = owner.record("Late in the day.", timestamp="2025-12-31T20:30:00Z")["id"]
    with another_page(signed_in[1], timezone_id="Asia/Tokyo") as page:
        page.goto(owner.login_url)
        page.context.clear_cookies(name="awareness_zone")
        page.goto(f"{server.url}/memories/{owner.memory_id}/events/{event}")
        expect(page.locator("main")).to_contain_text("1 Jan 2026, 05:30")


def test_a_bare_address_gains_its_workspace(server, visit):
    page = visit("")
    page.goto(f"{server.url}/keys")
    expect(page).to_have_url(re.compile(r"/w/[\w-]{36}/keys$"))
