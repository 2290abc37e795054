import re
from uuid import uuid4

from playwright.sync_api import expect

from tests.support.board_pages import ended
from tests.support.browser import another_page, assert_accessible, button, link
from tests.support.server import eventually


def column(page, name):
    return page.get_by_role("region", name=name, exact=True)


def open_board(visit):
    page = visit("board")
    expect(page.locator("#live")).to_have_text("Live")
    return page


def drag(page, title, to, meanwhile=lambda: None):
    page.locator(".task", has_text=title).hover()
    page.mouse.down()
    box = column(page, to).bounding_box()
    page.mouse.move(box["x"] + 50, box["y"] + 300, steps=5)
    # The browser reports where a drag is only at its next movement.
    page.mouse.move(box["x"] + 55, box["y"] + 305)
    expect(column(page, to)).to_have_class(re.compile("over"))
    meanwhile()
    page.mouse.up()


def test_a_claim_made_over_the_api_appears_live(memory, visit):
    page = open_board(visit)
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    task = memory.post_task("Port the importer")
    column(page, "Open").get_by_text("Port the importer").click()
    token = memory.claim(task, "worker-7", lease_seconds=600)
    card = column(page, "Claimed").locator(".task")
    expect(card).to_contain_text("worker-7")
    first = card.locator("[data-lease]").inner_text()
    expect(card.locator("[data-lease]")).not_to_have_text(first)
    memory.move(task, "done", claim_token=token, result="It is **ported**.")
    expect(page.locator("#panel strong", has_text="ported")).to_be_visible()


def open_task(visit, task):
    page = visit(f"tasks/{task}")
    expect(page.locator("#live")).to_have_text("Live")
    return page, page.locator("#panel")


def test_a_drag_moves_a_task_and_one_that_loses_a_race_snaps_back(memory, visit):
    mine, contested = memory.post_tasks(["Mine", "Contested"])
    page = open_board(visit)
    drag(page, "Mine", "Doing")
    expect(column(page, "Doing")).to_contain_text("@localhost")
    assert memory.task(mine)["status"] == "doing"

    drag(page, "Contested", "Done", lambda: memory.claim(contested, "worker-2"))
    expect(page.get_by_role("alert")).to_contain_text("now claimed by worker-2")
    expect(column(page, "Done").locator(".task")).to_have_count(0)
    expect(column(page, "Claimed")).to_contain_text("Contested")
    assert memory.task(contested)["holder_role"] == "worker-2"


def test_quick_drags_on_a_slow_link_are_all_sent_and_a_refusal_among_them_is_told(memory, visit):
    tasks, held = memory.post_tasks(["One", "Two", "Three"]), []
    page = open_board(visit)
    page.route("**/change", lambda route: held.append(route))
    for title in ("One", "Two", "Three"):
        drag(page, title, "Blocked")
    drag(page, "Three", "Done")
    memory.claim(tasks[0], "worker-2")
    for number in range(4):
        eventually(lambda number=number: page.wait_for_timeout(50) or len(held) > number)
        held[number].continue_()
    page.unroute("**/change")
    expect(page.get_by_role("alert")).to_contain_text("“One”, which is now claimed by worker-2")
    assert [memory.task(each)["status"] for each in tasks] == ["claimed", "blocked", "done"]
    expect(column(page, "Claimed")).to_contain_text("One")


def test_a_move_that_was_chosen_before_another_finished_the_task_is_refused(
    server, signed_in, memory, visit
):
    task = memory.post_task("Contested")
    page, panel = open_task(visit, task)
    panel.get_by_label("Move to").select_option("Blocked")
    panel.get_by_label("Reason", exact=True).fill("Typed with care")
    with another_page(page, storage_state=page.context.storage_state()) as other:
        other.goto(page.url)
        other.get_by_label("Move to").select_option("Done")
        button(other, "Move").click()
        expect(panel.locator(".facts").first).to_contain_text("Done")
    button(panel, "Move").click()
    expect(page.get_by_role("alert")).to_contain_text(
        "@localhost changed “Contested”, which is now done"
    )
    assert memory.task(task)["status"] == "done"
    expect(panel.get_by_label("Move to")).to_have_value("blocked")
    button(panel, "Move").click()
    expect(column(page, "Blocked")).to_contain_text("Typed with care")


def test_a_task_is_created_edited_attested_reopened_and_deleted(memory, visit):
    first, *_ = memory.post_tasks(["First", *(f"Filler {n}" for n in range(110))])
    page = visit("board?q=s")
    panel = page.locator("#panel")
    link(page, "New task").press("Enter")
    expect(panel.get_by_label("Title")).to_be_focused()
    page.keyboard.type("Second")
    for _ in range(3):
        page.keyboard.press("Tab")
    page.keyboard.type("first")
    expect(button(panel, "First")).to_be_visible()
    page.keyboard.press("Enter")
    assert_accessible(page)
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(button(panel, "Create the task")).to_be_focused()
    page.keyboard.press("Enter")
    expect(column(page, "Open")).to_contain_text("Waits for 1")
    expect(page.locator("#live")).to_have_text("Live")
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()

    page.locator(".task", has_text="First").press("Enter")
    link(panel, "Edit").click()
    panel.get_by_label("Detail").fill("Typed with care")
    memory.move(first, detail="Changed meanwhile", priority="high", agent_role="planner")
    button(panel, "Save").click()
    expect(panel.locator(".problem")).to_contain_text(
        re.compile("planner.*Changed meanwhile", re.S)
    )
    expect(panel.get_by_label("Detail")).to_have_value("Typed with care")
    panel.get_by_label("Title").fill("First, renamed")
    button(panel, "Save").click()
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert [memory.task(first)[x] for x in ("detail", "priority")] == ["Typed with care", "high"]

    memory.move(first, "done", agent_role="worker-1")
    button(panel, "Attest").click()
    expect(column(page, "Done").get_by_title("Verified by")).to_be_visible()
    expect(panel).to_contain_text("Verified by")
    panel.get_by_label("Reason", exact=True).fill("Not yet")
    button(panel, "Reopen").click()
    expect(column(page, "Open")).to_contain_text("First, renamed")
    assert memory.task(first)["reason"] == "Not yet"
    button(panel, "Delete").click()
    expect(page.get_by_text("The task is deleted.")).to_be_visible()
    assert memory.board()["total"] == 111


def test_a_new_task_outlasts_a_click_on_a_card_and_does_not_edit_its_twin(memory, visit):
    twin = memory.post_task("Twin")
    page = open_board(visit)
    panel = page.locator("#panel")
    link(page, "New task").click()
    panel.get_by_label("Title").fill("Twin")
    panel.get_by_label("It needs a review").check()
    page.locator(".task").click()
    expect(panel).to_contain_text("History")
    page.go_back()
    expect(panel.get_by_label("Title")).to_have_value("Twin")
    button(panel, "Create the task").click()
    expect(panel.locator(".problem")).to_contain_text("An unfinished task has this very title")
    assert "review" not in memory.task(twin)
    panel.get_by_label("Title").fill("Another")
    button(panel, "Create the task").dblclick()
    expect(page.get_by_text("The task is posted.")).to_be_visible()
    assert memory.board()["total"] == 2


def test_a_worker_and_its_log_are_live_and_spare_a_comment_that_is_being_typed(memory, visit):
    task = memory.post_task("Port the importer")
    page, panel = open_task(visit, task)
    comment = panel.get_by_label("Comment or reason")
    comment.fill("Mind the BOM")
    memory.call(
        "PUT",
        f"/memories/{memory.memory_id}/workers/{uuid4()}",
        {"roles": ["w-1", "w-2"], "agent": "codex"},
    )
    token = memory.claim(task, "w-1")
    memory.move(task, "doing", stage="checking", claim_token=token)
    expect(page.locator(".seat")).to_contain_text(["Checking", "Idle"])
    memory.report(task, token, log="".join(f"<b>line {n}</b>\n" for n in range(200)), cost=0.5)
    log = panel.get_by_role("region", name="Log")
    expect(log).to_contain_text("<b>line 199</b>")
    memory.report(task, token, log="the end", files=["importer.py"])
    expect(log).to_contain_text("the end")
    assert log.evaluate("log => log.scrollHeight > log.clientHeight && log.scrollTop === 0")
    expect(panel.get_by_text("importer.py")).to_be_visible()
    assert_accessible(page)
    expect(comment).to_be_focused()
    comment.press("Control+Enter")
    expect(panel.locator("#comments")).to_contain_text("Mind the BOM")
    expect(comment).to_have_value("")
    button(panel, "Cancel the task").click()
    expect(column(page, "Failed")).to_contain_text("Cancelled")
    memory.on_board("DELETE", f"/{task}")
    expect(panel).to_contain_text("This task has been deleted")


def test_the_graph_is_walked_by_keyboard(memory, visit):
    memory.post_tasks(
        ["Dig", {"title": "Build", "after": ["Dig"]}, {"title": "Paint", "after": ["Build"]}]
    )
    page = open_board(visit)
    link(page, "Dependencies").press("Enter")
    expect(page.locator(".node")).to_have_count(3)
    assert_accessible(page)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#panel h2")).to_have_text("Build")
    page.keyboard.press("Escape")
    expect(page.locator(".node", has_text="Build")).to_be_focused()
    page.get_by_text("The same as a list").click()
    expect(page.get_by_text("depends on “Dig” (open).")).to_be_visible()


def test_on_a_phone_a_hit_is_in_sight_and_back_stays_on_the_board(memory, visit):
    memory.post_tasks(
        [*(f"Filler {n}" for n in range(25)), {"title": "Needle", "status": "failed"}]
    )
    desk = visit("board")
    size = {"width": 375, "height": 667}
    with another_page(desk, storage_state=desk.context.storage_state(), viewport=size) as page:
        page.goto(desk.url)
        link(column(page, "Open"), "Next").click()
        expect(column(page, "Open").get_by_text("Filler 20")).to_be_in_viewport()
        page.get_by_label("Filter by title").fill("needle")
        expect(page.locator(".task")).to_have_count(1)
        expect(page.locator(".task")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.locator(".task").click()
        expect(page.locator("#panel h2")).to_have_text("Needle")
        page.go_back()
        expect(page.locator("#panel")).to_be_hidden()
        expect(page.get_by_label("Filter by title")).to_have_value("needle")


def test_the_board_says_that_the_sign_in_has_ended_and_recovers(memory, visit):
    task, desk = memory.post_task("First"), visit("")
    state = desk.context.storage_state()
    with another_page(desk, storage_state=state) as page:
        page.goto(f"{desk.url}/board")
        expect(page.locator("#live")).to_have_text("Live")
        page.context.clear_cookies()
        drag(page, "First", "Done")
        expect(page.locator("#live")).to_have_text("Signed out")
        expect(page.locator("#trouble").get_by_role("link")).to_be_visible()
        expect(column(page, "Open")).to_contain_text("First")
        page.context.add_cookies(state["cookies"])
        memory.claim(task, "worker-1")
        expect(column(page, "Claimed")).to_contain_text("First")
        expect(page.locator("#live")).to_have_text("Live")


def test_all_that_needs_a_person_is_settled_in_place(memory, visit):
    def need(title):
        return page.locator(".needs > li", has_text=title)

    asks = ended(memory, "Deploy", "blocked", stage="question", reason="Which port?")
    review = ended(memory, "Split the parser", "done", review=True, result="It is split.")
    page = visit("needs-you")
    address = page.url
    need("Deploy").get_by_label("Your answer").fill("8080")
    failed = ended(memory, "Upgrade", "failed", reason="No disk.")
    expect(need("Upgrade")).to_contain_text("No disk.")
    assert_accessible(page)
    button(need("Upgrade"), "Dismiss").click()
    expect(need("Upgrade")).to_have_count(0)

    button(need("Split"), "Reject").click()
    expect(need("Split").locator(".problem")).to_contain_text("Say what must change")
    button(need("Split"), "Approve").click()
    expect(need("Split")).to_have_count(0)

    memory.move(asks, "blocked", reason="Which port, for staging?", agent_role="worker-1")
    expect(need("Deploy")).to_contain_text("for staging")
    button(need("Deploy"), "Answer").click()
    expect(page.get_by_role("alert")).to_contain_text("worker-1 changed “Deploy”")
    button(need("Deploy"), "Answer").click()
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()
    assert page.url == address
    assert [memory.task(x)["status"] for x in (asks, review, failed)] == ["open", "done", "failed"]
    assert memory.on_board("GET", f"/{asks}/comments")["comments"][0]["text"] == "8080"


def test_old_hits_are_not_shown_under_a_new_filter_while_the_server_is_down(memory, visit):
    memory.post_tasks(["Apples", "Pears"])
    page = open_board(visit)
    page.route("**/board?q=*", lambda route: route.abort())
    page.get_by_label("Filter by title").fill("pears")
    expect(page.locator("#live")).to_have_text("Reconnecting")
    expect(page.get_by_text("Apples")).to_be_hidden()
    page.unroute("**/board?q=*")
    memory.post_task("More pears")
    expect(page.locator(".task:visible")).to_have_text(["Pears", "More pears"])


def test_a_contradiction_comes_live_and_a_task_that_goes_leaves_its_text(memory, visit):
    review = ended(memory, "Split the parser", "done", review=True)
    page = visit("needs-you")
    page.get_by_label("Comment or reason").fill("The lexer leaks")
    for port in (8080, 9090):
        card = {"summary": f"The API listens on port {port}."}
        memory.call("POST", f"/memories/{memory.memory_id}/insights/knowledge-cards", card)
    memory.lead(review, "approve", agent_role="other-lead")
    expect(page.locator(".needs > li")).to_have_text([re.compile("These may contradict")])
    expect(page.locator("#trouble textarea")).to_have_value("The lexer leaks")
    assert_accessible(page)
    button(page, "Keep only this").last.click()
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()
    assert page.url.endswith("/needs-you")
