"""What a request holds stays in step with what was sent, or with what will be shown."""

import json
import tracemalloc

import pytest

from memories.models import CardVersion, Memory, Passage
from memories.search.recall import Query, recall
from tests.support.api import CARDS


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


@pytest.mark.parametrize(("limit", "offset"), [(500, 0), (70, 3), (51, 119), (60, 500)])
def test_a_long_history_is_sent_whole_without_being_held_whole(agent, limit, offset):
    card = agent.card("Version 1")
    first = CardVersion.across_tenants.get()
    shared = {
        x: getattr(first, x) for x in ("workspace_id", "memory_id", "card_id", "effective_at")
    }
    CardVersion.across_tenants.bulk_create(
        CardVersion(**shared, number=n, summary=f'“{n}"'.ljust(20_000)) for n in range(2, 301)
    )
    path = f"{CARDS}/{card['id']}/history?limit={limit}&offset={offset}"
    _, peak = peak_bytes(lambda: sum(map(len, agent.send("GET", path).streaming_content)))
    assert peak < 6_000_000

    reply = json.loads(agent.send("GET", path).getvalue())
    assert reply["total"] == 300
    assert [x["version"] for x in reply["versions"]] == [*range(300, 0, -1)][offset:][:limit]
    assert all(len(x["summary"]) == 20_000 for x in reply["versions"] if x["version"] > 1)
