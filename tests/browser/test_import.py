"""The Import page, with a real worker."""

import json

import pytest
from playwright.sync_api import expect

from awareness.archive.uploads.receiving import PART_BYTES
from awareness.core.limits import REQUEST_BYTES
from tests.support.browser import assert_accessible, button
from tests.support.server import eventually
from tests.support.transcripts import claude, write_lines

PARTS = "**/parts"
HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def large(tmp_path):
    """Of 12 turns, and more than one request may hold."""
    padding = "x" * (REQUEST_BYTES // 11)
    lines = (claude(n, "user", f"Request {n}", padding=padding) for n in range(12))
    return write_lines(tmp_path / "large.jsonl", lines)


def choose(page, *files):
    page.get_by_label("Files", exact=True).set_input_files(files)


def report(page):
    return page.locator(".upload").first


def test_a_folder_is_counted_and_imported_once_without_what_no_reader_wants(
    memory, visit, tmp_path
):
    notes = tmp_path / "notes"
    write_lines(notes / "chats/s1.jsonl", [claude(0, "user", "Why six tries?")])
    (notes / "node_modules").mkdir()
    for name in ("retries.md", ".env", "code.py", "node_modules/readme.md"):
        (notes / name).write_text(f"The text of {name}")
    (notes / f"{HOSTILE}.md").write_text("")
    page = visit("import")
    assert_accessible(page)
    button(page, "Import").click()
    expect(page.get_by_label("Files", exact=True)).to_have_accessible_description(
        "Choose some files, or a folder."
    )
    page.get_by_label("A folder").set_input_files(notes)
    expect(page.get_by_text("3 of 6 will be sent")).to_be_visible()
    button(page, "Count, and store nothing").click()
    expect(report(page)).to_contain_text("Counted, with faults")
    assert memory.recall("tries") == []

    with page.expect_request("**/import/uploads") as begun:
        button(page, "Import").dblclick()
    assert ".env" not in begun.value.post_data
    expect(report(page)).to_contain_text("Done, with faults")
    expect(report(page).locator("dd")).to_have_text(
        ["Markdown (2), Claude Code (1)", "card (1), event (1)", "1"]
    )
    expect(report(page).locator("li")).to_have_text(f"notes/{HOSTILE}.md: it has no text")
    expect(page.locator(".upload")).to_have_count(2)
    assert_accessible(page)


def test_a_large_file_outlasts_lost_requests_a_reload_and_a_closed_page(
    memory, visit, large, second_web
):
    page, sent = visit("import"), []

    def unreliably(route):
        sent.append(route)
        if len(sent) == 1:
            route.abort()
        elif len(sent) == 2:
            # Another web process takes it, and its answer is lost.
            route.fetch(url=route.request.url.replace(memory.url, second_web))
            route.abort()
        elif len(sent) < 5:
            route.continue_()

    page.route(PARTS, unreliably)
    choose(page, large)
    button(page, "Import").click()
    expect(report(page).get_by_role("progressbar")).to_have_attribute("value", str(2 * PART_BYTES))
    assert_accessible(page)
    page.reload()
    page.unroute(PARTS)
    expect(report(page)).to_contain_text("choose the same files")

    choose(page, large)
    with page.expect_response("**/import/uploads") as begun:
        button(page, "Import").click()
    assert json.loads(begun.value.text())["start"] == 2 * PART_BYTES
    expect(page.locator("#choosing")).not_to_have_attribute("aria-busy", "true")
    page.goto("about:blank")
    page = visit("import")
    expect(report(page)).to_contain_text("Added" + "event (12)")
    expect(page.locator(".upload")).to_have_count(1)


def test_a_file_that_has_changed_since_it_was_chosen_stops_no_other(visit, tmp_path):
    for name in ("a.md", "b.md", "c.md"):
        (tmp_path / name).write_text(f"The text of {name}")
    page = visit("import")
    choose(page, *sorted(tmp_path.iterdir()))
    assert page.evaluate("[...choosing.chosen.files].every((file) => file.size)")
    (tmp_path / "b.md").unlink()
    button(page, "Import").click()
    expect(report(page).locator("li")).to_contain_text("b.md: the browser could not read it")
    expect(report(page)).to_contain_text("Added" + "card (2)")


def test_an_upload_waits_for_a_new_sign_in_and_can_be_stopped(visit, large):
    page = visit("import")
    cookies = page.context.cookies()
    page.route(PARTS, lambda route: route.abort())
    choose(page, large)
    button(page, "Import").click()
    expect(page.get_by_text("No answer. It will go on")).to_be_visible()
    page.context.clear_cookies(name="awareness_session")
    page.unroute(PARTS)
    expect(page.get_by_text("Sign in again in another tab")).to_be_visible()
    page.route(PARTS, lambda route: route.abort())
    page.context.add_cookies(cookies)
    button(page, "Stop").click()
    expect(report(page)).to_contain_text("You stopped it. Nothing was imported.")
    page.unroute(PARTS)
    expect(page.locator("#choosing")).not_to_have_attribute("aria-busy", "true")


def test_stop_is_heard_while_the_list_waits_for_its_own_update(visit, large):
    page, held = visit("import"), []
    page.route(PARTS, lambda route: route.abort())
    choose(page, large)
    button(page, "Import").click()
    expect(button(page, "Stop")).to_be_visible()

    def is_update(request):
        return request.headers.get("hx-trigger") == "uploads"

    page.route("**/import", lambda x: held.append(x) if is_update(x.request) else x.continue_())
    # Playwright runs the handler only during a call of its own.
    eventually(lambda: page.title() and held)
    button(page, "Stop").click()
    expect(report(page)).to_contain_text("You stopped it. Nothing was imported.")
    page.unroute_all()
    expect(page.locator("#choosing")).not_to_have_attribute("aria-busy", "true")
