import time
from types import SimpleNamespace

import pytest

from memories.embedding import active, loader, queue
from memories.embedding import endpoint as client
from memories.embedding.base import EmbedderDown
from memories.models import Vector
from tests.support.api import embed_everything, stop_other_workers
from tests.support.endpoint import Endpoint
from tests.support.notes import BILLING_NOTES, PARAPHRASE, PROJECT_NOTES
from tests.support.server import Server, eventually
from tests.support.template import migrated

NOTE, QUESTION = PARAPHRASE


@pytest.fixture
def endpoint(services):
    with Endpoint(loader.current()) as running:
        yield running


@pytest.fixture
def use(endpoint, settings, monkeypatch):
    monkeypatch.setattr(active, "SILENCE_SECONDS", 0)

    def switch_to(model, **options):
        stop_other_workers()
        for name, value in {"URL": endpoint.url, "MODEL": model, **options}.items():
            setattr(settings, f"EMBEDDING_{name}", value)
        monkeypatch.setattr(loader, "_embedder", loader.open_embedder())
        endpoint.requests.clear()
        return loader.current()

    return switch_to


@pytest.fixture
def waits(monkeypatch):
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: time.monotonic() + sum(slept))
    monkeypatch.setattr(client, "time", clock)
    return slept


def pending(agent):
    return agent.ok("GET", "")["index"]["pending"]


def test_passages_go_in_batches_and_queries_as_queries(agent, endpoint, use):
    types = {"QUERY_TYPE": "query", "PASSAGE_TYPE": "document"}
    use("a-384", API_KEY="made-up", QUERY_PREFIX="q: ", PASSAGE_PREFIX="p: ", **types)
    agent.record_all([NOTE, *BILLING_NOTES])
    embed_everything()
    assert agent.recalled(QUESTION)[0] == NOTE

    sent = [(each["input_type"], len(each["input"])) for each in endpoint.requests]
    assert sent == [("document", 32), ("document", 19), ("query", 1)]
    assert f"p: {NOTE}" in endpoint.requests[1]["input"]
    last = endpoint.requests[-1]
    assert (last["input"], last["path"]) == ([f"q: {QUESTION}"], "/v1/embeddings")
    assert last["headers"]["Authorization"] == "Bearer made-up"


def test_passing_faults_are_retried_after_the_wait_that_was_asked(agent, endpoint, use, waits):
    use("a-384")
    endpoint.failures = [429, 503]
    agent.record(NOTE)
    embed_everything()
    assert (pending(agent), waits) == (0, [7, 7])


@pytest.mark.parametrize(("failures", "calls"), [([503] * 4, 4), ([401], 1), ([200], 1)])
def test_an_outage_loses_nothing_and_blames_no_passage(
    agent, endpoint, use, waits, failures, calls
):
    use("a-384")
    endpoint.failures = list(failures)
    agent.record_all([NOTE, *PROJECT_NOTES])
    embed_everything()
    reply = agent.ok("POST", "retrieve", {"query": "brakes"})
    assert (reply["results"][0]["content"], "keywords only" in reply["notice"]) == (NOTE, True)
    assert (pending(agent), len(endpoint.requests)) == (21, calls)

    waits.append(client.PAUSE_SECONDS)
    embed_everything()
    assert (pending(agent), agent.recalled(QUESTION)[0]) == (0, NOTE)


def test_a_query_is_not_retried(agent, endpoint, use, waits):
    use("a-384")
    agent.record(NOTE)
    endpoint.failures = [503]
    assert (agent.recalled("brakes"), len(endpoint.requests), waits) == ([NOTE], 1, [])


def test_a_refused_passage_holds_up_no_other_and_is_not_logged(agent, endpoint, use, caplog):
    use("a-384")
    endpoint.refused_word = "automobile"
    agent.record_all([NOTE, *PROJECT_NOTES[:5]])
    embed_everything()
    assert pending(agent) == 1
    assert ("was not embedded" in caplog.text, "automobile" in caplog.text) == (True, False)


def test_vectors_of_another_size_are_refused(use, settings):
    embedder = use("a-384")
    settings.EMBEDDING_MODEL = "a-768"
    with pytest.raises(EmbedderDown, match="768"):
        embedder.embed_query("otter")


def test_scores_mean_the_same_with_a_model_whose_cosines_are_all_high(agent, endpoint, use):
    endpoint.shift = 2
    use("a-384")
    agent.record_all([NOTE, *PROJECT_NOTES[:2]])
    embed_everything()
    right, *wrong = agent.recall(QUESTION, explain=True)
    wrong += agent.recall("history of the Roman senate", explain=True)
    assert (right["content"], right["score"] >= 0.5) == (NOTE, True)
    assert [hit for hit in wrong if hit["score"] >= 0.5] == []
    assert min(hit["explain"]["cosine"] for hit in [right, *wrong]) > 0.7


def test_a_change_of_model_never_mixes_vectors(agent, use):
    agent.record_all([NOTE, *BILLING_NOTES])
    embed_everything()
    for model in ("b-768", "c-384"):
        embedder = use(model)
        assert pending(agent) == 51
        (hit,) = agent.recall("brakes", explain=True)
        assert (hit["content"], hit["explain"]["cosine"]) == (NOTE, None)

        queue.requeue_other_models(active.embedder())
        queue.embed_batch(embedder)
        assert (pending(agent), agent.recalled("brakes")[0]) == (19, NOTE)
        embed_everything()
        assert agent.recalled(QUESTION)[0] == NOTE
        assert set(Vector.across_tenants.values_list("model", flat=True)) == {embedder.label}


@pytest.mark.slow
def test_a_restart_with_another_model_embeds_again_by_itself(tmp_path, endpoint):
    with migrated(Server(tmp_path)) as server:
        first = server.first_account()
        first.record(NOTE)
        first.wait_for_vectors()
    server.env |= {"AWARENESS_EMBEDDING_URL": endpoint.url, "AWARENESS_EMBEDDING_MODEL": "b-768"}
    with server:
        assert first.recall("brakes")
        assert eventually(lambda: first.recall(QUESTION))[0]["content"] == NOTE
        assert [NOTE] in [each["input"] for each in endpoint.requests]
