"""The pages Overview and Connect."""

import math
import re

from django.utils import timezone

from memories.models import Card
from tests.support.api import embed_everything


def words_on(agent, path=""):
    page = agent.browser().get(f"/memories/{agent.memory_id}{path}").text
    return " ".join(re.sub(r"<[^>]+>", " ", page.partition("<main")[2]).split())


def capture(agent, host, text):
    turn = {"content": text, "actor": "user", "session_id": "s", "external_id": text}
    records = [{**turn, "source": host, "captured": True}]
    agent.ok("POST", "import", {"type": "turn", "records": records})


def start(agent, host):
    return agent.ok("POST", "inject", {"session_id": "s", "host": host, "opening": "start"})


def test_the_overview_counts_what_the_memory_did(agent):
    assert "Nothing has been written yet" in words_on(agent)
    agent.card("Prices are whole cents.", pinned=True)
    agent.record_all(["one", "two", "two"])
    assert "No host has captured" in words_on(agent)
    capture(agent, "codex", "A prompt")
    tokens = sum(math.ceil(len(start(agent, "codex")["text"].encode()) / 3) for _ in range(2))
    done, in_review, _ = agent.post_tasks(["Done", {"title": "Review", "review": True}, "Open"])
    agent.move(done, "done")
    agent.move(in_review, "done")
    words = words_on(agent)
    for expected in (
        "1 Turns captured",
        "2 Injections",
        f"{tokens} Tokens injected",
        "1 Tasks delivered and 2 unfinished",
        "Prices are whole cents. 2",
    ):
        assert expected in words


def test_the_overview_counts_by_key_and_shows_the_backlog(agent):
    agent.record_all(["one", "two", "two"])
    agent.recall("one")
    words = words_on(agent)
    assert all(x in words for x in ("2 events", "Recalls Test 2 1", "2 passages wait"))
    embed_everything()
    assert "The index is up to date." in words_on(agent)


def test_a_persons_own_write_connects_nothing(agent):
    entry = {"topic": "x", "content": "By hand"}
    agent.browser().post(f"/memories/{agent.memory_id}/journal", entry)
    assert "Waiting for an agent." in words_on(agent, "/connect")
    agent.record("With a key")
    assert "No host captures or is told anything" in words_on(agent, "/connect")


def test_connect_shows_each_hosts_last_capture_and_injection(agent):
    agent.card("Prices are whole cents.", pinned=True)
    capture(agent, "codex", "A prompt")
    start(agent, "claude-code")
    words = words_on(agent, "/connect")
    assert "Claude Code Never just now Codex just now Never Gemini CLI Never Never" in words


def test_a_much_used_card_that_has_expired_says_so(agent):
    agent.card("Prices are whole cents.", pinned=True)
    start(agent, "codex")
    Card.across_tenants.update(expires_at=timezone.now())
    assert "Prices are whole cents. Expired 1" in words_on(agent)
