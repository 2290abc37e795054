"""A new statement on these paths is paid for before every prompt. Add one only on purpose."""

import pytest

from tests.support.api import embed_everything
from tests.support.notes import BILLING_NOTES
from tests.support.statements import statements


def count(call):
    return len(statements(call))


@pytest.fixture
def stocked(agent):
    agent.record_all(BILLING_NOTES, session_id="s", actor="user")
    embed_everything()
    return agent


@pytest.fixture
def lived_in(stocked):
    for name in ("refunds", "invoices", "webhooks"):
        text = f"The {name} tests live in billing/test_{name}.py, and never call the bank."
        stocked.card(text, category="decision", tags=["billing"])
    stocked.card("Answer in English.", pinned=True)
    embed_everything()
    return stocked


@pytest.mark.parametrize("limit", [1, 50])
def test_recall(stocked, limit):
    # The key, the memory, totals, postings, nearest vectors, candidates, hits, and the meter.
    query = "when did we fix the refund tests?"
    assert count(lambda: stocked.recall(query, limit=limit)) == 8
    assert count(lambda: stocked.recall(query, limit=limit, session_id="s")) == 9
    assert count(lambda: stocked.tool("awareness_recall", query=query, limit=limit)) == 8


def test_recall_of_what_may_have_changed(stocked):
    # One more for the passages that name the best hit's answer, and one to read those that do.
    stocked.record("We write the manual in Sphinx.")
    assert count(lambda: stocked.recall("what do we write the manual in?")) == 9
    stocked.record("Sphinx is slow.")
    assert count(lambda: stocked.recall("what do we write the manual in?")) == 10


def test_recall_among_cards(lived_in):
    # Four more: who shares a name with the best hits, those cards, corrections, and the use.
    assert count(lambda: lived_in.recall("where did the refunds tests live?")) == 12


@pytest.mark.parametrize(("events", "expected"), [(1, 9), (5, 8), (6, 11), (200, 11)])
def test_record(stocked, events, expected):
    # The key, the memory, its lock, repeats, the meter, threads, events and passages.
    # A short write also asks whether there are pitfalls or decisions to warn of.
    # Six events are enough to ask for extraction, which reads them, known cards and open tasks.
    # Each further 100 events take three more.
    assert count(lambda: stocked.record_all(f"note {n}" for n in range(events))) == expected


def test_record_among_cards(lived_in):
    # One more for their vectors, and another to load those that are on its topic.
    assert count(lambda: lived_in.record("Lunch is at noon.")) == 10
    assert count(lambda: lived_in.record("The refunds tests call the bank now.")) == 11


def test_record_with_a_card(stocked):
    def said(text, session):
        insights = {"knowledge_cards": [{"summary": text, "key": "k"}]}
        return count(lambda: stocked.record(text, session_id=session, insights=insights))

    # A new card's own columns name its source. A repeat is noted, which takes one statement, and
    # both it and a change take two to see which events are outdated.
    texts = ("Lunch is at noon.", "Lunch is at noon.", "Bees hum loudly.")
    assert [*map(said, texts, "abc")] == [31, 19, 37]


@pytest.mark.parametrize("sessions", [1, 6])
def test_context(lived_in, sessions):
    for number in range(sessions):
        lived_in.record("Hello.", session_id=f"later {number}")
    # The key, the memory, cards and their counts, the board and its tasks, the working set and
    # its texts, the checkpoint, skills, days and sessions.
    assert count(lambda: lived_in.ok("GET", "context")) == 12
