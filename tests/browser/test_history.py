"""What the model was told is read, put right and deleted in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import another_page, assert_accessible, button, link
from tests.support.chats import Chat

CENTS = "We decided to store invoice totals as integer cents in Postgres."
DECIMALS = "We store invoice totals as decimals in Postgres."
ROUNDING = "Never round twice in __init__.py."
QUESTION = "How do we store invoice totals?"


@pytest.fixture
def call(memory):
    return lambda route, body, method="POST": memory.call(
        method, f"/memories/{memory.memory_id}/{route}", body
    )


@pytest.fixture
def talk(memory, call):
    """It was told an earlier answer for its prompt, and a pitfall when it opening a file."""
    memory.record(CENTS, session_id="earlier", actor="assistant")
    pitfall = {"summary": ROUNDING, "category": "pitfall", "files": ["pay/__init__.py"]}
    memory.wait_for_vectors()
    talk = Chat(call)
    talk.prompt(QUESTION, branch="main")
    talk.card = call("insights/knowledge-cards", pitfall)["id"]
    talk.ask(files=pitfall["files"])
    talk.say("assistant", "See pay/__init__.py.", files=pitfall["files"], branch="main")
    return talk


def item(page, reason):
    return page.locator(".told li", has_text=reason)


def begin_correcting(within, text):
    within.locator("summary").press("Enter")
    within.get_by_label("What is true").fill(text)


def test_a_wrong_memory_is_put_right_in_place_and_other_typing_stays(talk, memory, visit):
    page = visit("conversations")
    link(page, QUESTION).click()
    expect(page.locator(".turn .prose")).to_have_text([QUESTION, "See pay/__init__.py."])
    answer, pitfall = item(page, "Matched the prompt"), item(page, "About that file")
    begin_correcting(answer, DECIMALS)
    button(pitfall, "Mark outdated").click()
    expect(pitfall).to_contain_text("Outdated since")
    expect(answer.get_by_label("What is true")).to_have_value(DECIMALS)

    button(answer, "Save the correction").dblclick()
    expect(answer).to_contain_text(f"What holds now: {DECIMALS}")
    expect(page.locator("#trouble .unsent")).to_have_count(0)
    assert memory.recall(QUESTION)[0]["content"] == DECIMALS

    link(pitfall, "Delete").click()
    expect(page.locator("blockquote")).to_have_text(ROUNDING)
    button(page, "Delete for good").click()
    expect(pitfall).to_contain_text("Deleted since")


def test_a_correction_is_refused_beside_its_field_and_never_overwrites_unseen(talk, visit):
    page = visit("session?id=s")
    mine = item(page, "About that file")
    begin_correcting(mine, "")
    button(mine, "Save the correction").click()
    expect(mine.locator(".problem")).to_contain_text("Say what is true")
    mine.get_by_label("What is true").fill("Round once, at the end.")

    with another_page(page, storage_state=page.context.storage_state()) as other:
        other.goto(page.url)
        theirs = item(other, "About that file")
        begin_correcting(theirs, "Round half to even.")
        button(theirs, "Save the correction").click()
        expect(theirs).to_contain_text(f"It then said: {ROUNDING}")
    button(mine, "Save the correction").click()
    expect(mine.locator(".problem")).to_contain_text("Round half to even.")
    expect(mine.locator(".problem")).to_contain_text(page.locator(".side footer a").inner_text())
    expect(mine.get_by_label("What is true")).to_have_value("Round once, at the end.")
    button(mine, "Save the correction").click()
    expect(mine.locator("a.words")).to_have_text("Round once, at the end.")


def test_what_has_changed_since_it_was_shown_is_not_marked_outdated(talk, call, visit):
    pitfall = item(page := visit("session?id=s"), "About that file")
    call(f"insights/knowledge-cards/{talk.card}", {"summary": "Round once."}, "PATCH")
    button(pitfall, "Mark outdated").click()
    expect(page.get_by_text("changed this in the meantime")).to_be_visible()
    expect(pitfall.locator("a.words")).to_have_text("Round once.")
    button(pitfall, "Mark outdated").click()
    expect(pitfall).to_contain_text("Outdated since")


def test_a_deletion_that_has_grown_is_shown_again_before_it_is_done(talk, memory, visit):
    page = visit("session?id=s")
    link(page, "Delete the conversation").click()
    going = page.get_by_role("region", name="What will go")
    expect(going).to_contain_text("its 2 events")
    memory.record("One more thing.", session_id="s", insights=["Invoices are numbered by year."])
    button(page, "Delete for good").click()
    expect(page.get_by_text("has changed since you looked")).to_be_visible()
    expect(going).to_contain_text("Invoices are numbered by year.")
    button(page, "Delete for good").click()
    expect(page.get_by_text("The conversation is deleted, with 1 other thing")).to_be_visible()
    expect(page.locator(".conversations .title")).to_have_text([CENTS])


def test_the_pages_fit_a_phone_and_are_accessible(talk, memory, signed_in):
    event = talk.say("user", f"<img src=x onerror=alert(1)> {'w' * 300}", branch="b" * 200)
    paths = ["conversations", "session?id=s", "forget?session=s", "timeline", f"events/{event}"]
    options = {"viewport": {"width": 375, "height": 700}, "timezone_id": "Asia/Tokyo"}
    state = signed_in[1].context.storage_state()
    with another_page(signed_in[1], storage_state=state, **options) as page:
        for path in [*paths, f"preview?query={QUESTION}"]:
            page.goto(f"{memory.url}/memories/{memory.memory_id}/{path}")
            for summary in page.locator("main details:not([open]) > summary").element_handles():
                summary.click()
            assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
            expect(page.locator("main img")).to_have_count(0)
            assert_accessible(page)


def test_text_that_is_written_from_the_right_is_read_from_there(call, visit):
    Chat(call).say("user", "למה retry.py נכשל")
    first_word_is_last = """(element) => {
        const [text, range] = [element.firstChild, new Range()];
        const left = (at) => {
            range.setStart(text, at), range.setEnd(text, at + 1);
            return range.getBoundingClientRect().left;
        };
        return left(0) > left(text.length - 1);
    }"""
    for path in ("session?id=s", "conversations", "timeline"):
        assert visit(path).get_by_text("retry.py").evaluate(first_word_is_last), path
