"""What a request holds stays in step with what was sent, or with what will be shown."""

import tracemalloc

from memories.models import Memory, Passage
from memories.search.recall import Query, recall


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_pages_tags_are_not_repeated_whole_in_each_of_its_sections(agent):
    tags = [" ".join(f"tag{n}x{m}" for m in range(25)) for n in range(50)]
    agent.card("".join(f"## s{n}\n" for n in range(200)), title="Tides", category="page", tags=tags)
    first, *others = Passage.across_tenants.order_by("id").values_list("length", flat=True)
    assert (first > 1250, len(others), max(others) < 40) == (True, 200, True)
    assert agent.recall("tag49x24")
    assert "s150" in agent.recalled("tides s150")[0]


def test_whole_hits_are_read_only_as_far_as_they_can_be_shown(agent):
    filler = "." * 40_000
    agent.record_all(f"Start {n}. {filler} The walrus is here. {filler} End." for n in range(10))
    memory, query = Memory.across_tenants.get(), Query("walrus", 10, whole=True, most_bytes=15_000)
    recall(memory, query)
    found, peak = peak_bytes(lambda: recall(memory, query))
    assert (len(found.hits), peak < 400_000) == (10, True)

    for shown in agent.recalled("walrus", detail="full"):
        assert ("The walrus is here." in shown, shown[0], shown[-1]) == (True, "…", "…")
    (whole,) = agent.recalled("walrus", detail="full", limit=1, token_budget=100_000)
    assert (whole[:5], whole[-4:]) == ("Start", "End.")
