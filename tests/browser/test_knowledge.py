"""Cards, reviews, skills, state, the journal, the graph and schedules, as people use them."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import another_page, assert_accessible, button, link
from tests.support.isolation_cases import CITED

CARDS = "insights/knowledge-cards"


@pytest.fixture(scope="module")
def colleague(signed_in):
    """A second browser, in another time zone."""
    page = signed_in[1]
    cookies = [x for x in page.context.cookies() if x["name"] != "awareness_zone"]
    with another_page(page, timezone_id="Asia/Tokyo") as other:
        other.context.add_cookies(cookies)
        yield other


@pytest.fixture
def call(memory):
    return lambda verb, path, body=None: memory.call(
        verb, f"/memories/{memory.memory_id}/{path}", body
    )


def told(page, words):
    expect(page.locator("#toasts")).to_contain_text(words)


def beside(page, label):
    return page.locator("label", has_text=label).locator("+ .problem")


def test_a_card_is_edited_superseded_restored_and_deleted(memory, visit):
    page = visit("cards")
    link(page, "New card").click()
    page.get_by_label("Text").fill("Deploy on Monday.")
    button(page, "Save").click()
    link(page, "Edit").click()
    page.get_by_label("Text").fill("Deploy on Thursday.")
    button(page, "Save").click()
    expect(page.locator("del")).to_have_text("Monday.")
    expect(page.locator("ins")).to_have_text("Thursday.")
    assert [hit["content"] for hit in memory.recall("deploy")] == ["Deploy on Thursday."]

    button(page, "Pin").click()
    expect(button(page, "Unpin")).to_be_visible()
    card = page.url
    expect(visit("preview").locator("pre")).to_contain_text("Pinned notes\n- Deploy on Thursday.")
    page.goto(card)
    link(page, "Supersede").click()
    button(page, "Retire it with nothing in its place").click()
    expect(page.get_by_text("Agents do not see this.")).to_be_visible()
    assert memory.recall("deploy") == []
    button(page, "Restore").click()
    expect(page.get_by_text("Restored.")).to_be_visible()
    assert memory.recall("deploy")
    link(page, "Delete").click()
    button(page, "Delete for good").click()
    expect(page.get_by_text("No cards yet.")).to_be_visible()
    assert memory.recall("deploy") == []


def test_an_older_card_form_keeps_a_pin_and_a_clash_can_be_tried_again(call, visit, colleague):
    card = call("POST", CARDS, {"summary": "Deploy on Monday."})["id"]
    page = visit(f"cards/{card}/edit")
    page.get_by_label("Text").fill("Deploy on Friday.")
    colleague.goto(page.url)
    colleague.get_by_label("Text").fill("Deploy on Tuesday.")
    colleague.get_by_label("Pin it").check()
    button(colleague, "Save").click()
    told(colleague, "Agents see it at every start.")

    button(page, "Save").click()
    expect(beside(page, "Text")).to_contain_text(
        re.compile("@.* changed this.*on Tuesday", re.DOTALL)
    )
    expect(page.get_by_label("Text")).to_have_value("Deploy on Friday.")
    button(page, "Save").click()
    told(page, "Saved.")
    now = call("GET", f"{CARDS}/{card}")
    assert (now["summary"], now["pinned"]) == ("Deploy on Friday.", True)

    button(colleague, "Unpin").click()
    told(colleague, "changed its text in the meantime")
    button(colleague, "Delete version 2").click()
    told(colleague, "Version 2 is deleted.")
    expect(colleague.locator("main")).not_to_contain_text("Tuesday")


def test_a_new_card_is_refused_beside_its_text_if_it_is_empty_or_a_repeat(call, visit):
    call("POST", CARDS, {"summary": "Use tabs.", "pinned": True})
    page = visit("cards/new")
    button(page, "Save").click()
    expect(beside(page, "Text")).to_contain_text("cannot be left empty")
    page.get_by_label("Text").fill("Use tabs.")
    button(page, "Save").click()
    expect(beside(page, "Text")).to_contain_text("says exactly this already")
    assert [each["pinned"] for each in call("GET", CARDS)["cards"]] == [True]


def test_saving_one_section_keeps_what_is_typed_in_the_others(call, visit):
    page = visit("state")
    page.get_by_label("Human").fill("Sam, who likes tea.")
    page.get_by_label("Today").fill("Ship <private>zebra</private> it.")
    button(page.locator("#today"), "Save").click()
    told(page, "redacted")
    expect(page.get_by_label("Today")).not_to_have_value(re.compile("zebra"))
    expect(page.get_by_label("Human")).to_have_value("Sam, who likes tea.")
    button(page.locator("#human"), "Save").click()
    told(page, "“Human” is saved.")
    assert {each["key"] for each in call("GET", CARDS)["cards"]} == {"human", "today"}


def test_a_pause_keeps_an_edit_which_then_reverts_nobody_elses(call, visit, colleague):
    call("POST", "schedules", {"name": "s", "title": "Tidy", "run_at": "2999-01-01T00:00"})
    page = visit("schedules/s")
    page.get_by_label("What the agent is to do").fill("Sweep up.")
    colleague.goto(page.url)
    expect(colleague.locator("main aside")).to_contain_text("1 Jan 2999, 09:00")
    colleague.get_by_label("Title").fill("Tidy well")
    button(colleague, "Save").click()
    told(colleague, "It next runs on Tue 1 Jan 2999 at 09:00.")

    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()
    expect(page.get_by_label("What the agent is to do")).to_have_value("Sweep up.")
    page.get_by_label("Or once, at").fill("")
    button(page, "Save").click()
    expect(beside(page, "Cron")).to_contain_text("Say when it repeats")
    page.get_by_label("Cron").fill("@daily")
    button(page, "Save").click()
    told(page, "Saved. It is paused")
    now = call("GET", "schedules/s")
    assert (now["title"], now["detail"], now["cron"]) == ("Tidy well", "Sweep up.", "0 0 * * *")

    visit("schedules").get_by_label("Title").fill("Tidy well")
    page.get_by_label("Cron").fill("@hourly")
    button(page, "Create the schedule").click()
    expect(beside(page, "Title")).to_contain_text("with this title already")


def test_a_pin_keeps_the_edit_of_a_skill(call, visit):
    skill = call("POST", "skills", {"name": "Ship", "methods": ["Build"]})["id"]
    page = visit(f"skills/{skill}")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Steps").fill("Build\nTag")
    button(page, "Pin").click()
    told(page, "Pinned")
    button(page, "Save").click()
    expect(page.locator("main ol li")).to_have_text(["Build", "Tag"])


def furnish(memory, call):
    older = {"summary": "The export job takes 2 days.", "pinned": True, "citations": [CITED]}
    card = call("POST", CARDS, older | {"files": ["docs/export.md"]})["id"]
    call("PATCH", f"{CARDS}/{card}", {"tags": ["exports"]})
    memory.wait_for_vectors()
    call("POST", CARDS, {"summary": "The export job takes 3 days."})
    return card


def test_of_two_who_settle_one_doubt_the_second_is_told(memory, call, visit, colleague):
    card = furnish(memory, call)
    page = visit(f"cards/{card}")
    colleague.goto(page.url.replace(f"cards/{card}", "reviews"))
    button(page, "Keep only this").last.click()
    expect(page.get_by_text("took its place")).to_be_visible()
    button(colleague, "Keep only this").first.click()
    told(colleague, "retired “The export job takes 2 days.” in the meantime")
    expect(colleague.get_by_text("Nothing to review.")).to_be_visible()
    (left,) = call("GET", CARDS)["cards"]
    assert (left["summary"], left["pinned"]) == ("The export job takes 3 days.", True)


def test_a_wrong_relation_and_a_wrong_entity_are_deleted(call, visit):
    paths = [f"services/payments/src/handlers/{x}.py" for x in ("refund", "charge")]
    relations = [{"source": "shop", "predicate": "calls", "target": x} for x in paths]
    call("POST", "insights/submit", {"relations": relations})
    page = visit("graph")
    labels = ["shop", "…/handlers/refund.py", "…/handlers/charge.py"]
    expect(page.locator(".graph a text")).to_have_text(labels)
    button(page, f"Delete shop calls {paths[0]}").click()
    expect(page.locator(".graph a")).to_have_count(2)
    link(page.get_by_label("Entities", exact=True), f"{paths[0]} 0").click()
    button(page, "Delete this entity").click()
    told(page, "is deleted")
    assert [x["name"] for x in call("GET", "graph/entities")["entities"]] == [paths[1], "shop"]


def test_every_page_is_accessible_and_fits_a_phone(memory, call, visit):
    card, long = furnish(memory, call), "a/very/long/path/" * 8
    said = {
        "risks": [{"title": long, "level": "high", "expires_at": "2999-01-01"}],
        "skills": [{"name": long, "methods": ["Build"], "pitfalls": [long]}],
        "relations": [{"source": long, "target": "shop"}],
    }
    (skill,) = call("POST", "insights/submit", said)["skill_ids"]
    call("POST", "journal", {"topic": long, "content": long})
    call("PUT", "pages/topics/exports", {"content": long})
    call("POST", "schedules", {"name": "s", "title": long, "cron": "@daily"})
    page = visit("cards")
    page.set_viewport_size({"width": 375, "height": 700})
    lists = (
        "risks",
        "flags",
        "reviews",
        "skills",
        "state",
        "pages",
        "journal",
        "graph",
        "schedules",
    )
    for path in (*lists, f"cards/{card}", f"cards/{card}/edit", f"skills/{skill}", "schedules/s"):
        assert visit(path).evaluate("document.documentElement.scrollWidth") <= 375, path
        assert_accessible(page)
    page.set_viewport_size({"width": 1440, "height": 900})


def test_stale_citations_are_settled_on_needs_you(call, visit):
    def stale(text, state):
        card = call("POST", CARDS, {"summary": text, "citations": [CITED]})["id"]
        found = CITED | {"state": state, "fingerprint": "b" * 32}
        finding = {"card_id": card, "fingerprint": CITED["fingerprint"], "found": found}
        call("POST", "citations", {"findings": [finding]})
        return card

    def settle(text, choice, words):
        row = page.locator(".needs > li", has_text=text)
        button(row, choice).click()
        told(page, words)
        expect(row).to_have_count(0)

    held = stale("The parser is recursive.", "changed")
    uncited = stale("Invoices are in euros.", "gone")
    retired = stale("Sessions live in Valkey.", "gone")
    page = visit("needs-you")
    settle("parser", "It still holds", "It comes back if that changes again.")
    settle("Invoices", "It still holds", "so it now cites none.")
    settle("Sessions", "Retire it", "Retired.")
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()
    assert page.url.endswith("/needs-you")
    held, uncited, retired = (call("GET", f"{CARDS}/{x}") for x in (held, uncited, retired))
    assert [each["fingerprint"] for each in held["citations"]] == ["b" * 32]
    assert (uncited.get("citations", []), retired["status"]) == ([], "superseded")
