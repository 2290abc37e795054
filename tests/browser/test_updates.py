"""What the shared scripts do when updates, saves and a person's hands get in each other's way."""

from playwright.sync_api import expect

from tests.support.board_pages import ended
from tests.support.browser import another_page, button, link
from tests.support.server import eventually

REFRESH = "import('/static/dashboard/requests.js').then((each) => each.refreshPage())"


def need(page, title):
    return page.locator(".needs > li", has_text=title)


def hold_answers(page, pattern):
    """The server carries each form out at once. The result lets the next answer through."""
    held = []

    def hold(route):
        if route.request.method == "POST":
            held.append((route, route.fetch()))
        else:
            route.fallback()

    def let_through():
        eventually(lambda: page.wait_for_timeout(20) or held)
        route, response = held.pop(0)
        route.fulfill(response=response)

    page.route(pattern, hold)
    return let_through


def test_a_form_that_an_update_takes_away_before_its_answer_is_still_saved(memory, visit):
    task = ended(memory, "Deploy", "blocked", stage="question", reason="Which port?")
    page = visit("needs-you")
    let_through = hold_answers(page, "**/decide")
    page.get_by_label("Your answer").fill("8080")
    button(page, "Answer").click()
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()
    let_through()
    page.unroute_all()
    expect(page.locator("#toasts")).to_contain_text("Answered.")
    expect(page.locator("#trouble")).to_be_empty()
    expect(visit(f"tasks/{task}").get_by_label("Comment or reason")).to_have_value("")


def test_one_that_is_refused_after_it_was_taken_away_leaves_its_text(memory, visit):
    task = ended(memory, "Split it", "done", review=True)
    page, held = visit("needs-you"), []
    page.route("**/decide", lambda route: held.append(route), times=1)
    page.get_by_label("Comment or reason").fill("The lexer leaks")
    button(page, "Reject").click()
    memory.lead(task, "approve", agent_role="other-lead")
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()
    held[0].continue_()
    expect(page.locator("#toasts")).to_contain_text("other-lead changed")
    expect(page.locator("#trouble textarea")).to_have_value("The lexer leaks")


def test_of_two_saves_at_once_the_later_does_not_hide_the_earliers_warning(visit):
    page = visit("state")
    let_through = hold_answers(page, "**/state")
    for key, text in (("today", "Ship it. <private>Or not.</private>"), ("human", "Likes tea.")):
        page.locator(f"#{key} textarea").fill(text)
        button(page.locator(f"#{key}"), "Save").click()
    let_through()
    expect(page.locator(".toast")).to_contain_text("redacted")
    let_through()
    page.unroute_all()
    expect(page.locator(".toast")).to_contain_text(["redacted", "“Human” is saved"])
    button(page.locator("#human"), "Save").click()
    expect(page.locator(".toast")).to_have_text(
        ["Nothing was changed, so there was nothing to save."]
    )


def test_the_focus_stays_with_a_button_that_changes_and_near_a_row_that_goes(memory, visit):
    card = memory.call(
        "POST", f"/memories/{memory.memory_id}/insights/knowledge-cards", {"summary": "Be brief."}
    )
    page = visit(f"cards/{card['id']}")
    button(page, "Pin").press("Enter")
    expect(button(page, "Unpin")).to_be_focused()

    for title in ("One", "Two"):
        ended(memory, title, "failed")
    page = visit("needs-you")
    rows = page.locator(".needs > li")
    button(rows.first, "Dismiss").press("Enter")
    expect(rows).to_have_count(1)
    # Not on its button, which a second Enter would press.
    expect(rows).to_be_focused()
    page.evaluate(REFRESH)
    expect(rows).to_be_focused()


def test_typing_goes_on_in_a_row_that_changes_its_place(memory, visit):
    ended(memory, "Two", "blocked", stage="question", reason="Which host?")
    first = ended(memory, "One", "blocked", stage="question", reason="Which port?")
    page = visit("needs-you")
    answer = need(page, "Two").get_by_label("Your answer")
    answer.fill("local")
    memory.move(first, "failed", agent_role="worker-1")
    expect(page.locator(".needs h2")).to_have_text(["Two", "One"])
    page.keyboard.type("host")
    expect(answer).to_have_value("localhost")


def test_no_update_comes_between_a_press_and_its_release(memory, visit):
    first = ended(memory, "One", "done", review=True)
    page = visit("needs-you")
    button(page, "Approve").hover()
    page.mouse.down()
    with page.expect_response(lambda each: each.url == page.url and "Two" in each.text()):
        ended(memory, "Two", "blocked", stage="unmerged")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.mouse.up()
    expect(page.locator(".needs h2")).to_have_text(["Two"])
    assert memory.task(first)["status"] == "done"


def test_what_is_selected_in_a_log_stays_so_while_the_log_grows(memory, visit):
    task = memory.post_task("Port it")
    token = memory.claim(task, "worker-1")
    memory.report(task, token, log="Traceback\n")
    page = visit(f"tasks/{task}")
    log = page.locator(".log pre")
    log.evaluate("log => getSelection().setBaseAndExtent(log.firstChild, 0, log.firstChild, 5)")
    memory.report(task, token, log="and more")
    expect(log).to_contain_text("and more")
    assert page.evaluate("String(getSelection())") == "Trace"


def test_a_live_page_says_so_when_its_memory_is_deleted(memory, visit):
    page = visit("board")
    link(page, "New task").click()
    page.get_by_label("Title", exact=True).fill("Typed with care")
    memory.call("DELETE", f"/memories/{memory.memory_id}")
    expect(page.locator("#trouble")).to_contain_text("was deleted, or is no longer open to you")
    expect(page.locator("#live")).to_have_text("Not live")
    expect(page.get_by_label("Title", exact=True)).to_have_value("Typed with care")


def test_a_row_that_another_deleted_goes_with_the_refusal(memory, visit):
    relations = [{"source": "api", "target": target} for target in ("queue", "cache")]
    memory.call("POST", f"/memories/{memory.memory_id}/insights/submit", {"relations": relations})
    page = visit("graph")
    rows = page.get_by_role("region", name="Relations").get_by_role("listitem")
    with another_page(page, storage_state=page.context.storage_state()) as other:
        other.goto(page.url)
        other.locator("li", has_text="queue").get_by_role("button").click()
        expect(other.locator("#toasts")).to_contain_text("The relation is deleted.")
    rows.filter(has_text="queue").get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("No such relation")
    expect(rows).to_have_count(1)


def test_a_discarded_draft_takes_the_state_that_it_began_with_along(memory, visit):
    page = visit("state")
    today = page.locator("#today")
    today.locator("textarea").fill("Mine")
    theirs = {"key": "today", "summary": "Theirs"}
    memory.call("POST", f"/memories/{memory.memory_id}/insights/knowledge-cards", theirs)
    page.reload()
    button(today, "Discard it").press("Enter")
    expect(today.locator("textarea")).to_be_focused()
    today.locator("textarea").fill("Theirs, and mine")
    button(today, "Save").click()
    expect(page.locator("#toasts")).to_contain_text("“Today” is saved")


def test_text_that_is_too_long_to_keep_is_not_replaced_by_an_older_draft(visit):
    page = visit("journal")
    entry = page.locator("[name=content]")
    entry.fill("Old")
    page.evaluate("""() => {
        for (let size = 2 ** 23; size > 8; size /= 2) {
            try { sessionStorage.setItem(`filler ${size}`, "x".repeat(size)); } catch {}
        }
    }""")
    entry.fill("New " * 100)
    page.evaluate(REFRESH)
    page.evaluate("sessionStorage.clear()")
    expect(entry).to_have_value("New " * 100)


def test_keys_that_compose_a_word_neither_pick_nor_close(memory, visit):
    memory.post_task("東京")
    page = visit("tasks/new")
    search = page.get_by_label("Depends on: find")
    search.click()
    expect(button(page, "東京")).to_be_visible()
    for key in ("Enter", "Escape", "Escape"):
        search.dispatch_event("keydown", {"key": key, "isComposing": True})
    expect(button(page, "東京")).to_be_visible()
    expect(page.locator(".picks input")).to_have_count(0)
