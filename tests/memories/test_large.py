"""The paths of a large memory, reached with small limits."""

import pytest
from django.db import transaction

from awareness.core import sql
from memories.embedding import loader
from memories.models import Memory, Passage, PostingList, SearchState, Thread
from memories.search import legs, recall, reindexing
from memories.search.index import hnsw, packing, vectors
from tests.support.api import Agent, embed_everything
from tests.support.notes import BILLING_NOTES, PARAPHRASE, PROJECT_NOTES

NOTE, QUESTION = PARAPHRASE
EVENTS = [
    {"content": f"{note} ({actor})", "actor": actor, "session_id": f"s{n % 9}"}
    for actor in ("user", "assistant")
    for n, note in enumerate(PROJECT_NOTES + BILLING_NOTES)
] + [{"content": NOTE, "actor": "mechanic"}]
QUERIES = ["refund tests", "how are retries timed?", "invoice PDF", QUESTION]
FAILING = """
CREATE OR REPLACE FUNCTION damaged(halfvec) RETURNS halfvec LANGUAGE plpgsql
AS $$ BEGIN RAISE 'bad page' USING ERRCODE = 'index_corrupted'; END $$
"""


@pytest.fixture
def large(transactional_db, monkeypatch):
    for module in (vectors, hnsw):
        monkeypatch.setattr(module, "EXACT_UP_TO", 50)
    monkeypatch.setattr(vectors, "STEP_COST", 0)
    monkeypatch.setattr(recall, "MIN_DEPTH", 8)
    agent = Agent.in_new_workspace("owner@example.com")
    agent.record_all(EVENTS)
    packing.pack_where_due()
    embed_everything()
    yield agent
    Memory.across_tenants.all().delete()
    hnsw.tend(loader.current())


def indexes():
    return [name for name, _ in sql.run(hnsw._EXISTING, ["hnsw_"])]


def test_a_large_memory_gets_an_index_that_search_uses_and_deletion_drops(large):
    assert not large.ok("GET", "")["index_settled"]
    hnsw.tend(loader.current())
    (name,) = indexes()
    assert large.ok("GET", "")["index_settled"]

    with transaction.atomic():
        assert (
            recall.recall(Memory.across_tenants.get(), recall.Query(QUESTION)).hits[0].passage
            == NOTE
        )
        assert sql.run("SELECT pg_stat_get_xact_numscans(%s::regclass)", [name]) == [(1,)]

    large.ok("DELETE", "")
    hnsw.tend(loader.current())
    assert indexes() == []


def test_the_index_of_a_former_model_is_dropped(large, monkeypatch):
    hnsw.tend(loader.current())
    monkeypatch.setattr(loader.current(), "label", "another")
    hnsw.tend(loader.current())
    assert (indexes(), SearchState.across_tenants.get().hnsw_model) == ([], "")


@pytest.mark.parametrize("actors", [["user"], ["mechanic"], ["user", "mechanic"], ["nobody"]])
def test_a_filter_broad_or_narrow_gives_what_exact_search_gives(large, actors):
    hnsw.tend(loader.current())
    for query in QUERIES:
        options = {"limit": 1, "metadata_filter": {"actor": actors}}
        assert large.recalled(query, **options) == large.recalled(query, exact=True, **options)
        assert {hit["actor"] for hit in large.recall(query, **options | {"limit": 5})} <= {*actors}
    assert (large.recalled(QUESTION, **options) == [NOTE]) == ("mechanic" in actors)


def test_reindexing_mends_a_damaged_index_and_search_works_throughout(large, monkeypatch):
    def answers():
        return [large.recall(query, explain=True, exact=True) for query in QUERIES]

    monkeypatch.setattr(reindexing, "EVENTS_PER_STEP", 30)
    before = answers()
    PostingList.across_tenants.filter(lexeme="refund").delete()
    Passage.across_tenants.filter(event__content=NOTE).update(text="garbled")
    SearchState.across_tenants.update(length=7_000)
    Thread.across_tenants.update(length=1)
    assert answers() != before

    steps = []
    for done in reindexing.reindex(Memory.across_tenants.get()):
        steps.append(done)
        assert "rota" in large.recalled("on-call rota")[0]
    assert (sum(steps), len(steps) > 2) == (len(EVENTS), True)
    assert large.ok("GET", "")["index"] == {"passages": len(EVENTS), "pending": len(EVENTS)}
    embed_everything()
    assert answers() == before


def test_one_worker_builds_indexes_at_a_time(large):
    with sql.sole_turn(hnsw._BUILD_LOCK) as ours:
        hnsw.tend(loader.current())
        assert (ours, indexes()) == (True, [])
    hnsw.tend(loader.current())
    assert len(indexes()) == 1


def test_a_query_meets_only_the_indexes_of_its_own_partition(large):
    hnsw.tend(loader.current())
    (name,) = indexes()
    partition = "SELECT DISTINCT tableoid FROM memories_vector WHERE memory_id = %s"
    neighbours = (large.new_memory(f"Neighbour {n}") for n in range(20))
    for neighbour in neighbours:
        neighbour.record(NOTE)
        embed_everything()
        if sql.run(partition, [neighbour.memory_id]) != sql.run(partition, [large.memory_id]):
            break

    def locks_the_index(agent):
        with transaction.atomic():
            recall.recall(Memory.across_tenants.get(id=agent.memory_id), recall.Query(QUESTION))
            held = "SELECT relation::regclass::text FROM pg_locks WHERE pid = pg_backend_pid()"
            return (name,) in sql.run(held)

    assert (locks_the_index(large), locks_the_index(neighbour)) == (True, False)


def test_an_index_that_fails_is_passed_by_and_built_again(large, monkeypatch):
    hnsw.tend(loader.current())
    (name,) = indexes()
    built = sql.run("SELECT %s::regclass::oid", [name])
    with monkeypatch.context() as patch:
        sql.run(FAILING)
        patch.setattr(vectors, "indexed_expression", lambda _: "damaged(embedding)")
        assert large.recalled(QUESTION)[0] == NOTE
    sql.run("DROP FUNCTION damaged")
    assert not large.ok("GET", "")["index_settled"]
    hnsw.tend(loader.current())
    assert sql.run("SELECT %s::regclass::oid", [name]) != built
    assert large.ok("GET", "")["index_settled"]


def test_no_partition_allows_a_parallel_build(db):
    leaves = """SELECT reloptions FROM pg_partition_tree('memories_vector_made')
                JOIN pg_class ON oid = relid WHERE isleaf"""
    assert sql.run(leaves) == [(["parallel_workers=0"],)] * 32


def test_a_filter_that_passes_a_small_share_is_scanned_and_a_large_share_is_walked():
    walked = [vectors.is_quicker_by_index(100, x, 200_000) for x in (2_000, 5_000, 100_000)]
    assert walked == [False, False, True]


@pytest.mark.parametrize("few", [1, 6000])
def test_an_indexed_filter_finds_the_same_whether_few_or_many_pass(large, monkeypatch, few):
    monkeypatch.setattr(legs, "FEW_EVENTS", few)
    tagged = [f"{NOTE} Again.", "Lunch is at noon."]
    large.record_all([{"content": each, "tags": ["Kept"]} for each in tagged])
    embed_everything()
    found = [hit["content"] for hit in large.recall(NOTE, tags=["kept"])]
    assert found[0] == tagged[0]
    assert set(found) <= set(tagged)
