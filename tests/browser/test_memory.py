import json
from zipfile import ZipFile

from playwright.sync_api import expect

from tests.support.browser import button, link
from tests.support.notes import PROJECT_NOTES

HOSTILE = (
    "zebra <script>window.ran=1</script><img src=x onerror=window.ran=1> \"'></textarea></svg>"
    " ![x](http://127.0.0.1:9/a.png) [go](javascript:window.ran=1) {{ 7|add:7 }} <a hx-get=/keys"
    " hx-trigger=load>"
)


def test_search_as_you_type_leads_to_the_conversation_and_to_deletion(memory, visit):
    memory.record(None, events=PROJECT_NOTES, session_id="a/b?c", tags=["old"])
    page = visit("timeline")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("uploads at the proxy")
    first = page.locator("#results li").first
    expect(first.locator("mark")).to_have_text(["upload", "proxy"])
    first.get_by_text("Why here").click()
    expect(first.get_by_text("Its words match")).to_be_visible()
    page.get_by_text("Filters").click()
    page.get_by_label("Tags").fill("new")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()
    page.get_by_label("Tags").fill("old")
    first.locator("a.title").click()
    link(page, "Read the conversation").click()
    expect(page.locator(".turn .prose")).to_have_text(PROJECT_NOTES)
    page.go_back()
    link(page, "Delete").click()
    button(page, "Delete for good").click()
    expect(page.get_by_text("The event is deleted")).to_be_visible()
    assert not any("upload size" in hit["content"] for hit in memory.recall("upload proxy"))


def test_hostile_text_stays_text_on_every_page(memory, visit):
    home = f"/memories/{memory.memory_id}"
    labels = dict.fromkeys(["title", "agent_role", "session_id", "actor", "event_type"], HOSTILE)
    event = memory.record(HOSTILE, **labels, tags=[HOSTILE], metadata={HOSTILE: HOSTILE})["id"]
    stored = memory.call(
        "POST",
        f"{home}/insights/submit",
        {
            "knowledge_cards": [{"summary": HOSTILE, "key": "today", "title": HOSTILE}],
            "skills": [{"name": HOSTILE, "summary": HOSTILE, "methods": [HOSTILE]}],
            "relations": [{"source": HOSTILE, "predicate": HOSTILE, "target": "other"}],
        },
    )
    task, card = memory.post_task(HOSTILE, detail=HOSTILE), stored["card_ids"][0]
    said = dict.fromkeys(["agent_role", "result", "reason"], HOSTILE)
    memory.move(task, "blocked", **said, handoff={HOSTILE: HOSTILE})
    memory.call("PATCH", home, {"name": HOSTILE, "description": HOSTILE})

    for path in (
        *("", "connect", "settings", "search?q=zebra", "timeline", f"events/{event}", "graph"),
        *("board", f"tasks/{task}", f"tasks/{task}/edit", "cards", f"cards/{card}", "preview"),
        *(f"cards/{card}/edit", "state", "skills", f"skills/{stored['skill_ids'][0]}"),
    ):
        page = visit(path)
        assert "zebra <script>" in page.locator("main").text_content(), path
        planted = "body script, body img, a[href^=javascript], [hx-trigger=load]"
        assert (page.locator(planted).count(), page.evaluate("window.ran")) == (0, None), path


def test_the_demo_fills_every_page_and_none_overflows_a_phone(server, signed_in):
    owner, page = signed_in
    variables = {"AWARENESS_BASE_URL": owner.url, "AWARENESS_API_KEY": owner.key}
    home = server.run("demo", **variables).stdout.split()[-1]
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ("", "/board", "/timeline", "/cards", "/risks", "/flags", "/skills", "/reviews"):
        page.goto(home + path)
        assert page.locator(".empty").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
    button(page, "Keep only this").last.click()
    expect(button(page, "Keep only this")).to_have_count(0)
    button(page, "It still holds").click()
    expect(page.get_by_text("Nothing to review.")).to_be_visible()
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto(f"{home}/graph")
    page.locator(".graph").get_by_role("link", name="payments").locator("circle").click()
    expect(page.locator("h1")).to_have_text("Graph payments")

    colour = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(colour)
    button(page, "Switch between light and dark").click()
    page.reload()
    assert page.evaluate(colour) != light


def test_the_journal_a_page_a_schedule_and_the_export(memory, visit):
    page = visit("journal")
    page.get_by_placeholder("What happened").fill(HOSTILE)
    page.get_by_placeholder("Topic").fill("deploys")
    button(page, "Add").click()
    expect(page.locator("main")).to_contain_text("window.ran=1")
    visit("pages").get_by_placeholder("Name").fill("Sam")
    page.get_by_label("Text").fill("## Tools\n\nUses Helix.")
    button(page, "Create the page").click()
    expect(page.get_by_role("heading", name="Tools")).to_be_visible()

    visit("schedules").get_by_label("Title").fill("Tidy")
    page.get_by_label("Cron").fill("* * *")
    button(page, "Create the schedule").click()
    expect(page.get_by_role("alert")).to_contain_text("Wrong number of fields.")
    page.get_by_label("Cron").fill("@yearly")
    button(page, "Create the schedule").click()
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()

    with visit("settings").expect_download() as download:
        button(page, "Export everything").click()
    with ZipFile(download.value.path()) as archive:
        counts = json.loads(archive.read("manifest.json"))["counts"]
    assert [counts[each] for each in ("event", "card", "schedule")] == [1, 1, 1]
