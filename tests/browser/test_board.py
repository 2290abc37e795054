import re

from playwright.sync_api import expect

from tests.support.browser import button, link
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


def test_a_drag_moves_a_task_and_one_that_loses_a_race_snaps_back(memory, visit):
    mine, contested = memory.post_tasks(["Mine", "Contested"])
    page = open_board(visit)
    drag(page, "Mine", "Doing")
    eventually(lambda: page.wait_for_timeout(50) or memory.task(mine)["status"] == "doing")
    expect(column(page, "Doing")).to_contain_text("@localhost")

    drag(page, "Contested", "Done", lambda: memory.claim(contested, "worker-2"))
    expect(page.get_by_role("alert")).to_contain_text("now claimed by worker-2")
    expect(column(page, "Done").locator(".task")).to_have_count(0)
    expect(column(page, "Claimed")).to_contain_text("Contested")
    assert memory.task(contested)["holder_role"] == "worker-2"


def test_a_reason_that_is_typed_while_the_panel_refreshes_is_kept(memory, visit):
    task, held = memory.post_task("First"), []
    page = open_board(visit)
    column(page, "Open").get_by_text("First").click()
    reason = page.locator("#panel").get_by_label("Reason")
    expect(reason).to_be_visible()
    page.route(f"**/tasks/{task}", lambda route: held.append(route))
    memory.move(task, detail="Changed meanwhile")
    eventually(lambda: page.wait_for_timeout(50) or held)
    reason.fill("Typed with care")
    held[0].continue_()
    expect(page.locator("#panel")).to_contain_text("Changed meanwhile")
    expect(reason).to_have_value("Typed with care")


def test_a_task_is_created_edited_attested_reopened_and_deleted(memory, visit):
    first = memory.post_task("First")
    page = open_board(visit)
    panel = page.locator("#panel")
    link(page, "New task").press("Enter")
    expect(panel.get_by_label("Title")).to_be_focused()
    page.keyboard.type("Second")
    panel.get_by_label("First").check()
    page.keyboard.press("Control+Enter")
    expect(column(page, "Open")).to_contain_text("Waits for 1")
    page.keyboard.press("Escape")

    page.locator(".task", has_text="First").press("Enter")
    link(panel, "Edit").click()
    panel.get_by_label("Detail").fill("Typed with care")
    memory.move(first, detail="Changed meanwhile")
    button(panel, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("someone else has edited")
    expect(panel.get_by_label("Detail")).to_have_value("Typed with care")

    memory.move(first, "done", agent_role="worker-1")
    page = visit(f"tasks/{first}")
    link(panel, "Edit").click()
    panel.get_by_label("Title").fill("Renamed")
    button(panel, "Save").click()
    button(panel, "Attest").click()
    expect(column(page, "Done").get_by_title("Verified by")).to_be_visible()
    expect(panel).to_contain_text("Verified by")
    panel.get_by_label("Reason").fill("Not yet")
    button(panel, "Reopen").click()
    expect(column(page, "Open")).to_contain_text("Renamed")
    assert memory.task(first)["reason"] == "Not yet"
    button(panel, "Delete").click()
    expect(page.get_by_text("The task is deleted.")).to_be_visible()
    assert memory.board()["total"] == 1
