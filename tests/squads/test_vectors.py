"""A task's query is embedded ahead of its claim, where that can be done."""

import psycopg
import pytest

from awareness.runtime.folders import DataFolder
from memories.search import query_vectors
from squads.jobs import embed_tasks
from squads.models import TaskVector
from tests.support.api import embed_everything
from tests.support.notes import PROJECT_NOTES
from tests.support.server import eventually
from tests.support.statements import statements

PITFALL = "The payment webhook is retried by the provider, so its handler must be idempotent."
TITLE = "Handle the payment webhook"


@pytest.fixture
def embedded(agent, monkeypatch):
    """The queries that are embedded, in a memory that has something to find."""
    agent.record_all([PITFALL, *PROJECT_NOTES])
    embed_everything()
    texts, embed = [], query_vectors.embed_with
    monkeypatch.setattr(query_vectors, "embed_with", lambda *x: texts.append(x[1]) or embed(*x))
    return texts


def stored():
    return TaskVector.across_tenants.exclude(model="").count()


@pytest.mark.parametrize("by_id", [False, True])
def test_the_briefing_is_the_same_with_a_stored_vector_and_without(agent, embedded, by_id):
    def claim():
        return (agent.move(task, "claimed") if by_id else agent.claim_next())["briefing"]

    task = agent.post_task(TITLE, detail="Mind the retries.")
    assert embedded == []
    embed_tasks()
    ahead = claim()
    assert (len(embedded), stored()) == (1, 0)
    agent.move(task, "open")
    assert claim() == ahead
    assert embedded == [f"{TITLE}\nMind the retries."] * 2
    assert [each["content"] for each in ahead["memories"]] == [PITFALL]


def test_a_claim_does_not_wait_for_the_worker(agent, embedded):
    agent.post_task(TITLE)
    assert agent.claim_next()["briefing"]["memories"][0]["content"] == PITFALL
    embed_tasks()
    assert len(embedded) == 1


def test_a_vector_of_another_model_is_not_used(agent, embedded):
    agent.post_task(TITLE)
    TaskVector.across_tenants.update(model="another", text="[1,0]")
    assert agent.claim_next()["briefing"]["memories"][0]["content"] == PITFALL


def test_new_words_get_a_new_vector(agent, embedded):
    task = agent.post_task("Water the plants")
    embed_tasks()
    agent.move(task, priority="high")
    assert stored() == 1
    agent.move(task, title=TITLE)
    assert stored() == 0
    embed_tasks()
    assert agent.claim_next()["briefing"]["memories"][0]["content"] == PITFALL
    assert embedded == ["Water the plants\n", f"{TITLE}\n"]


def test_an_edit_while_the_old_words_are_embedded_wins(agent, embedded, monkeypatch):
    task, embed = agent.post_task("Water the plants"), query_vectors.embed_with
    monkeypatch.setattr(
        query_vectors, "embed_with", lambda *x: agent.move(task, title=TITLE) and embed(*x)
    )
    embed_tasks()
    assert TaskVector.across_tenants.get().text == query_vectors.embed(f"{TITLE}\n").text


def test_only_an_open_task_keeps_a_vector(agent, embedded):
    deleted, finished, *_ = agent.post_tasks(["A", "B", "C", {"title": "D", "status": "done"}])
    embed_tasks()
    assert stored() == 3
    agent.on_board("DELETE", f"/{deleted}")
    agent.move(finished, "done")
    assert stored() == 1


def test_an_empty_memory_needs_none(agent):
    agent.post_task(TITLE)
    assert not TaskVector.across_tenants.exists()


def test_a_long_post_queues_them_in_one_statement(agent, embedded):
    sent = statements(lambda: agent.post_tasks([f"Task {n}" for n in range(300)]))
    assert sum("squads_taskvector" in each for each in sent) == 1
    assert (TaskVector.across_tenants.count(), embedded) == (300, [])


def test_the_worker_fills_them_in(server, account):
    account.record(PITFALL)
    account.post_task(TITLE)
    query = "SELECT count(*) FROM squads_taskvector WHERE memory_id = %s AND model <> ''"
    with psycopg.connect(DataFolder(server.data).database_url, autocommit=True) as database:
        eventually(lambda: database.execute(query, [account.memory_id]).fetchone() == (1,))
