"""The journal, pages, pinned notes and conversations, over REST and MCP."""

from tests.support.api import CARDS, embed_everything

PAGE = (
    "Works on payments.\n\n## Habits\n\nReviews in the morning.\n\n"
    "```\n## not a heading\n```\n\n## Tools\n\nUses Helix."
)


def test_a_journal_is_kept_and_read_by_topic(agent):
    agent.ok("POST", "journal", {"topic": "Deploys", "content": "Rolled back at noon."})
    agent.tool("awareness_record", topic="deploys", content="Shipped at four.")
    agent.record("Hired nobody.", topic="team"), agent.record("No topic.")
    entries = agent.ok("GET", "journal?topic=deploys")["entries"]
    assert [each["content"] for each in entries] == ["Shipped at four.", "Rolled back at noon."]
    assert agent.tool("awareness_lookup", type="journal")["total"] == 3
    assert agent.recalled("team") == ["Hired nobody."]
    assert agent.send("POST", "journal", {"content": "x"}).json()["detail"] == "topic: required."


def test_a_page_is_written_and_found_by_section(agent):
    page = agent.ok("PUT", "pages/People/Sam", {"content": PAGE})
    assert (page["key"], page["title"]) == ("people/sam", "Sam")
    embed_everything()
    assert agent.recalled("which tools does Sam use")[0] == "## Tools\n\nUses Helix."

    agent.tool("awareness_card", page="people/sam", section="habits", summary="Reviews at night.")
    agent.ok("PUT", "pages/people/sam", {"section": "Leave", "content": "In May."})
    assert agent.tool("awareness_card", action="get", page="people/sam")["summary"] == (
        "Works on payments.\n\n## habits\n\nReviews at night.\n\n"
        "## Tools\n\nUses Helix.\n\n## Leave\n\nIn May."
    )
    assert (
        agent.send("PUT", "pages/people/sam", {"content": "Stale", "version": 1}).status_code == 409
    )
    assert agent.send("PUT", "pages/sam", {"content": "x"}).status_code == 400
    totals = [
        agent.tool("awareness_lookup", type="pages", category=x)["total"]
        for x in ("people", "topics")
    ]
    assert totals == [1, 0]


def test_a_pinned_note_is_updated_by_its_topic_with_a_version_check(agent):
    first = agent.tool("awareness_card", key="indent", summary="Use tabs.", pinned=True)
    second = agent.tool("awareness_card", key="indent", summary="Use spaces.", version=1)
    assert (second["id"], second["pinned"], second["version"]) == (first["id"], True, 2)
    assert (
        agent.send("POST", CARDS, {"key": "indent", "summary": "Stale", "version": 1}).status_code
        == 409
    )


def test_conversations_are_searched_and_a_hit_is_expanded(agent):
    turns = [{"content": f"turn {n}" if n != 6 else "the zebra", "actor": "user"} for n in range(9)]
    agent.record_all(turns, session_id="s")
    agent.record("a zebra note"), agent.card("a zebra card")
    (hit,) = agent.tool("awareness_recall", query="zebra", scope="conversations")["results"]
    around = agent.ok("GET", f"content/{hit['id']}/around?turns=1")["events"]
    assert [each["content"] for each in around] == ["turn 5", "the zebra", "turn 7"]
    assert agent.tool("awareness_lookup", type="conversation", id=hit["id"])["total"] == 8


def test_a_section_cannot_swallow_the_next(agent):
    agent.ok("PUT", "pages/topics/x", {"content": "## A\n\na\n\n## B\n\nb"})
    for text in ("```\nopen", "## A\n\nnew"):
        agent.ok("PUT", "pages/topics/x", {"section": "A", "content": text})
    assert agent.ok("GET", "pages/topics/x")["summary"] == "## A\n\nnew\n\n## B\n\nb"
