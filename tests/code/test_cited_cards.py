"""What the server does with cards that cite code."""

import pytest
from django.utils import timezone

from awareness.core import marks
from memories.knowledge import upkeep
from memories.models import Memory
from tests.support.api import CARDS

CITATION = {"path": "src/retry.py", "from": 5, "to": 8, "fingerprint": "a" * 32}
ELSEWHERE = {"path": "lib/retry.py", "from": 6, "to": 9, "fingerprint": "b" * 32}


def cite(agent, summary="The gateway bans a sixth try.", category="pitfall", **fields):
    card = {"summary": summary, "category": category, "citations": [CITATION], **fields}
    return agent.ok("POST", CARDS, card)["id"]


def report(agent, card_id, state):
    finding = {"card_id": card_id, "fingerprint": "a" * 32, "found": ELSEWHERE | {"state": state}}
    return agent.ok("POST", "citations", {"findings": [finding]})["stale"]


def reviews(agent):
    return agent.ok("GET", "insights/reviews")["reviews"]


def citations(agent):
    return agent.recall("gateway")[0].get("citations")


def opened(agent, *files, **fields):
    return agent.ok("POST", "inject", {"session_id": "s", "files": files, **fields})


def test_a_file_brings_its_pitfalls_and_decisions_once(agent):
    decision = cite(agent, "We back off by powers of two.", "decision")
    pitfall = cite(agent)
    cite(agent, "Run the tests first.", "workflow")

    told = opened(agent, "src/retry.py")
    assert told["ids"] == [pitfall, decision]
    assert "[cites src/retry.py:5-8]: The gateway bans a sixth try." in told["text"]
    assert opened(agent, "src/retry.py", told=told["told"])["text"] == ""
    assert opened(agent, "src/other.py")["text"] == ""


def test_a_file_is_told_of_within_300_tokens_whatever_the_check_finds(agent):
    many = [CITATION | {"from": n, "to": n} for n in range(1, 11)]
    for number in range(8):
        cite(agent, f"Pitfall {number}. " + "Careful, très careful. " * 200, citations=many)

    raw = opened(agent, "src/retry.py", keep_marks=True)["text"]
    text = marks.labelled(raw, lambda each: each | {"state": "changed"})
    assert (text.count("WARNING") > 1, "For more" in text) == (True, True)
    assert len(text.encode()) <= 900


def test_moved_lines_get_their_new_place_and_no_review(agent):
    assert report(agent, card_id := cite(agent), "moved") == []
    assert (citations(agent), reviews(agent)) == ([ELSEWHERE], [])
    assert opened(agent, "lib/retry.py")["ids"] == [card_id]


@pytest.mark.parametrize(("state", "confirmed"), [("changed", [ELSEWHERE]), ("gone", None)])
def test_a_stale_card_is_reviewed_and_confirmed(agent, state, confirmed):
    card_id = cite(agent)
    assert report(agent, card_id, state) == report(agent, card_id, state) == [card_id]
    upkeep.tend(Memory.across_tenants.get(id=agent.memory_id), timezone.now())

    (review,) = reviews(agent)
    assert (review["reason"], review["citations"][0]["state"]) == ("citation", state)
    assert "(" + state in agent.browser().get(f"/memories/{agent.memory_id}/reviews").text
    agent.ok("POST", f"insights/reviews/{review['id']}/dismiss")
    assert (citations(agent), reviews(agent)) == (confirmed, [])


@pytest.mark.parametrize("settled_by", ["the code's return", "a new citation", "retiring"])
def test_a_review_ends_with(agent, settled_by):
    report(agent, card_id := cite(agent), "changed")
    if settled_by == "retiring":
        agent.ok("PATCH", f"{CARDS}/{card_id}/supersede", {})
    elif settled_by == "a new citation":
        assert cite(agent, citations=[ELSEWHERE]) == card_id
    else:
        report(agent, card_id, "fresh")
    assert reviews(agent) == []


@pytest.mark.parametrize("pinned", [False, True])
def test_a_client_that_cannot_check_is_warned_of_what_was_last_found(agent, pinned):
    report(agent, cite(agent, pinned=pinned, branch="main"), "changed")
    texts = [
        agent.ok("POST", "inject", {"session_id": "s", "opening": "start"})["text"],
        agent.context("query=gateway")["rendered_context"],
        str(agent.context()),
    ]
    assert all("WARNING: its code has changed" in x and "⟦" not in x for x in texts)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"path": "../x"}, "citations[0].path: must be relative"),
        ({"from": 9}, "citations[0].from, to"),
        ({"fingerprint": None}, "awareness record --cite"),
    ],
)
def test_a_bad_citation_is_refused(agent, change, cause):
    refused = agent.send("POST", CARDS, {"summary": "x", "citations": [CITATION | change]})
    assert (refused.status_code, cause in refused.json()["detail"]) == (400, True)


def test_a_story_follows_the_renames_of_imported_commits(agent):
    def commit(day, files, **metadata):
        fields = {"event_type": "commit", "commit": f"{day}" * 40, "metadata": metadata}
        agent.record(f"Day {day}", files=files, timestamp=f"2026-01-0{day}", **fields)

    commit(1, ["old.py"])
    commit(2, ["old.py", "src/retry.py"], renamed={"src/retry.py": "old.py"})
    commit(3, ["old.py"])
    cite(agent)

    told = agent.ok("POST", "why", {"path": "src/retry.py"})
    assert told["former_paths"] == ["old.py"]
    assert [x["text"] for x in told["story"]] == ["The gateway bans a sixth try.", "Day 2", "Day 1"]
