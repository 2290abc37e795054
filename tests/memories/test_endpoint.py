import threading
import time
from types import SimpleNamespace

import pytest

from awareness.cli import operator
from memories.embedding import active, loader, queue, refusals
from memories.embedding import endpoint as client
from memories.embedding.base import EmbedderDown
from memories.knowledge import upkeep
from memories.models import Card, Vector
from squads.jobs import embed_tasks
from squads.models import TaskVector
from tests.support.api import embed_everything, stop_other_workers
from tests.support.endpoint import WORKS, Endpoint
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


@pytest.mark.parametrize("status", [200, 400, 401, 429, 500, 503])
def test_an_outage_loses_nothing_and_blames_no_passage(agent, endpoint, use, waits, status):
    use("a-384")
    endpoint.failures = [status] * 5
    agent.record_all([NOTE, *PROJECT_NOTES])
    embed_everything()
    reply = agent.ok("POST", "retrieve", {"query": "brakes"})
    assert (reply["results"][0]["content"], "keywords only" in reply["notice"]) == (NOTE, True)
    assert (pending(agent), len(endpoint.requests), refusals.newest()) == (21, 5, [])

    waits.append(client.PAUSE_SECONDS)
    embed_everything()
    assert (pending(agent), agent.recalled(QUESTION)[0]) == (0, NOTE)


def test_a_query_is_not_retried(agent, endpoint, use, waits):
    use("a-384")
    agent.record(NOTE)
    endpoint.failures = [503]
    assert (agent.recalled("brakes"), waits) == ([NOTE], [])
    assert [each["input"] for each in endpoint.requests] == [["brakes"], [client.PLAIN_WORD]]


@pytest.mark.parametrize(
    "failures",
    [[500], [500, WORKS] * 9, [500, WORKS, 500, 500, 500], [429, 429, WORKS, 429]],
    ids=["once", "every second request", "back for a moment", "rate limit"],
)
def test_an_endpoint_that_comes_and_goes_refuses_nothing(agent, endpoint, use, waits, failures):
    use("a-384")
    agent.record_all([NOTE])
    endpoint.failures = list(failures)
    embed_everything()
    assert refusals.newest() == []
    waits.append(client.PAUSE_SECONDS)
    embed_everything()
    assert pending(agent) == 0


@pytest.mark.parametrize(
    "refusal",
    [
        *((status, {"error": "Cannot embed automobile"}) for status in (400, 403, 429, 500, 503)),
        (200, {"data": [{"embedding": [None] * 384}]}),
        None,
    ],
    ids=lambda refusal: str(refusal and refusal[0]),
)
def test_a_refused_passage_holds_up_no_other_and_is_not_logged(
    agent, outsider, endpoint, use, waits, caplog, refusal
):
    use("a-384")
    endpoint.refused_word, endpoint.refusal = "automobile", refusal
    outsider.record_all(PROJECT_NOTES[:8])
    agent.record_all([*PROJECT_NOTES[:2], NOTE, *PROJECT_NOTES[2:5]])
    embed_everything()
    assert (pending(agent), pending(outsider)) == (1, 0)
    (refused,) = refusals.newest()
    assert agent.ok("GET", f"content/{refused.event_id}")["content"] == NOTE
    assert ("was not embedded" in caplog.text, "automobile" in caplog.text) == (True, False)
    assert waits == ([7] if refusal and refusal[0] == 429 else [])


def test_a_refused_passage_is_left_in_the_end_until_an_operator_asks(
    agent, outsider, endpoint, use, capsys
):
    use("a-384")
    endpoint.refused_word = "automobile"
    agent.record_all([NOTE]), outsider.record_all([NOTE])
    asked = []
    for _ in range(queue.MOST_ATTEMPTS + 1):
        endpoint.requests.clear()
        embed_everything()
        asked.append(bool(endpoint.requests))
        queue.waiting().update(retry_at=None)
    assert asked == [True] * queue.MOST_ATTEMPTS + [False]
    assert refusals.count_by_reason() == {"The endpoint answered 500.": 2}

    endpoint.refused_word = None
    operator.retry_refused(agent.memory_id)
    embed_everything()
    assert (agent.recalled(QUESTION), pending(outsider)) == ([NOTE], 1)
    assert "try again: 1." in capsys.readouterr().out

    use("b-384")
    active.embedder(), queue.requeue_other_models(active.embedder())
    embed_everything()
    assert pending(outsider) == 0


def test_the_index_is_settled_once_a_refused_passage_is_left(agent, endpoint, use):
    use("a-384")
    endpoint.refused_word = "automobile"
    agent.record_all([NOTE])
    for _ in range(queue.MOST_ATTEMPTS):
        assert not agent.ok("GET", "")["index_settled"]
        embed_everything()
        queue.waiting().update(retry_at=None)
    assert (agent.ok("GET", "")["index_settled"], pending(agent)) == (True, 1)


by_status_or_by_hanging_up = pytest.mark.parametrize("refusal", [(500, {}), None], ids=str)


@by_status_or_by_hanging_up
def test_a_refused_query_is_answered_by_keywords_and_spoils_no_other(agent, endpoint, use, refusal):
    use("a-384")
    agent.record_all([NOTE, *PROJECT_NOTES[:2]])
    embed_everything()
    endpoint.refused_word, endpoint.refusal = "walrus", refusal
    assert agent.recalled("walrus brakes")[0] == NOTE
    assert agent.recalled(QUESTION)[0] == NOTE
    assert agent.recalled(QUESTION, hyde_hint="A walrus did it.")[0] == NOTE


def test_a_query_waits_only_once_for_a_silent_endpoint(endpoint, use, monkeypatch):
    embedder, is_over = use("a-384"), threading.Event()
    monkeypatch.setattr(client, "QUERY_SECONDS", 0.05)
    monkeypatch.setattr(endpoint, "answer", lambda body: is_over.wait(60) and None)
    with pytest.raises(EmbedderDown, match="Timeout"):
        embedder.embed_query("otter")
    is_over.set()
    assert [client.PLAIN_WORD] not in [each["input"] for each in endpoint.requests]


@by_status_or_by_hanging_up
def test_a_refused_card_or_task_holds_up_no_other(agent, endpoint, use, refusal):
    use("a-384")
    endpoint.refused_word, endpoint.refusal = "walrus", refusal
    for subject in ("otter", "walrus"):
        agent.card(f"Feed the {subject} at noon.")
        agent.post_task(f"Wash the {subject}")
    embed_everything(), upkeep.score_new_cards(), embed_tasks()
    assert not Card.across_tenants.filter(scored_at=None).exists()
    (prepared,) = TaskVector.across_tenants.all()
    assert (prepared.task.title, prepared.model) == ("Wash the otter", loader.current().label)


@pytest.mark.parametrize("word", ["landlord", "Lisbon", "？"])
def test_the_model_loads_though_some_of_the_gauges_texts_are_refused(agent, endpoint, use, word):
    endpoint.refused_word = word
    use("a-384")
    agent.record_all([NOTE, *PROJECT_NOTES[:2]])
    embed_everything()
    best = agent.recall(QUESTION)[0]
    assert (best["content"], best["score"] >= 0.5) == (NOTE, True)


@pytest.mark.parametrize("told", [True, False])
def test_an_endpoint_that_takes_ten_texts_at_most(agent, endpoint, use, told):
    endpoint.most_texts = 10
    use("a-384", **({"BATCH_SIZE": 10} if told else {}))
    agent.record_all([NOTE, *PROJECT_NOTES])
    agent.card("Feed the otter at noon.")
    embed_everything(), upkeep.score_new_cards()
    assert (pending(agent), agent.recalled(QUESTION)[0]) == (0, NOTE)
    assert max(len(each["input"]) for each in endpoint.requests) == (10 if told else 22)


def test_the_extra_body_goes_with_every_request_and_makes_another_model(agent, endpoint, use):
    plain = use("a-384").label
    assert use("a-384", BATCH_SIZE=1).label == plain
    assert use("a-384", EXTRA_BODY={"truncate": "END"}).label != plain
    assert use("a-384", EXTRA_BODY={"dimensions": 400}).gauge.dimensions == 400
    agent.record_all([NOTE])
    embed_everything()
    assert agent.recalled(QUESTION) == [NOTE]
    assert [each["dimensions"] for each in endpoint.requests] == [400, 400]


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
