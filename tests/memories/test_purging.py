"""A large deletion hides everything at once, and the worker takes the rest away in steps."""

import pytest

from memories.events import purging
from memories.models import Memory, Passage, Purge
from memories.search import legs, recall, reindexing
from memories.search.index import packing
from tests.support.api import embed_everything, whole_database
from tests.support.statements import statements

KEPT = "The walrus left a note about the tide."


@pytest.fixture
def crowded(agent, monkeypatch):
    """Each of the doomed events matches a search for the walrus better than the one that stays."""
    monkeypatch.setattr(purging, "EVENTS_PER_STEP", 30)
    monkeypatch.setattr(purging, "ROWS_PER_STEP", 30)
    monkeypatch.setattr(recall, "MIN_DEPTH", 8)
    monkeypatch.setattr(legs, "MIN_DEPTH", 8)
    agent.record(KEPT, session_id="kept")
    agent.record_all((f"walrus walrus zebra{n}" for n in range(100)), session_id="doomed")
    packing.pack_where_due()
    embed_everything()
    return agent


def forget(agent):
    return agent.ok("POST", "content/delete", {"session_id": "doomed"})


def test_a_long_conversation_is_hidden_at_once_and_then_gone(crowded):
    forget(crowded)
    assert (Purge.across_tenants.count(), Passage.across_tenants.count()) == (4, 101)
    assert crowded.recalled("walrus", limit=1) == crowded.contents() == [KEPT]
    assert not crowded.ok("GET", "")["index_settled"]
    assert not purging.purge_where_due()
    assert "zebra" not in whole_database()
    assert crowded.ok("GET", "")["index"] == {"passages": 1, "pending": 0}
    assert crowded.recalled("walrus") == [KEPT]


def test_the_request_sends_as_many_statements_for_any_number_of_events(crowded):
    few = len(statements(lambda: forget(crowded)))
    crowded.record_all((f"otter {n}" for n in range(400)), session_id="doomed")
    assert len(statements(lambda: forget(crowded))) == few


def test_the_conversation_can_go_on_and_be_reindexed_before_the_purge(crowded):
    forget(crowded)
    crowded.record("A heron came later.", session_id="doomed")
    assert sum(reindexing.reindex(Memory.across_tenants.get())) == 2
    assert crowded.recalled("heron")[0] == "A heron came later."
    assert "zebra" not in whole_database()


def test_a_large_memory_is_gone_at_once_and_its_rows_soon_after(crowded, outsider):
    outsider.record("An otter next door.")
    forget(crowded)
    crowded.record_all(f"zebra again {n}" for n in range(100))
    crowded.ok("DELETE", "")
    assert crowded.send("GET", "content").status_code == 404
    assert "zebra" in whole_database()
    purging.purge_where_due()
    left = whole_database()
    assert ("zebra" in left, "walrus" in left, Purge.across_tenants.count()) == (False, False, 0)
    assert outsider.recalled("otter") == ["An otter next door."]


def test_a_small_memory_leaves_nothing_to_purge(agent):
    agent.record("One zebra.")
    agent.ok("DELETE", "")
    assert ("zebra" in whole_database(), Purge.across_tenants.count()) == (False, 0)
