"""A new query on these paths is paid for before every prompt. Add one only on purpose."""

import pytest

from tests.support.api import embed_everything
from tests.support.notes import BILLING_NOTES
from tests.support.statements import statements


@pytest.fixture
def stocked(agent):
    agent.record_all(BILLING_NOTES, session_id="s", actor="user")
    embed_everything()
    return agent


@pytest.mark.parametrize("limit", [1, 50])
def test_recall(stocked, limit):
    # The key, the memory, totals, postings, nearest vectors, candidates, hits, and the meter.
    assert len(statements(lambda: stocked.recall("refund tests", limit=limit))) == 8
    assert len(statements(lambda: stocked.recall("refund tests", limit=limit, session_id="s"))) == 9
    assert (
        len(statements(lambda: stocked.tool("awareness_recall", query="refund", limit=limit))) == 8
    )


@pytest.mark.parametrize(("events", "expected"), [(1, 11), (5, 10), (6, 13), (200, 16)])
def test_record(stocked, events, expected):
    # The key, the memory, locks, repeats, threads, events, passages with their vector rows,
    # the day's count and the meter. A short write also looks for pitfalls and decisions to warn of.
    # Six events are enough to ask for extraction, which reads them, known cards and open tasks.
    # Each further 50 events take two more.
    assert (
        len(statements(lambda: stocked.record_all(f"note {n}" for n in range(events)))) == expected
    )
