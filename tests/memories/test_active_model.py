"""Postgres says which model makes the vectors."""

import copy
from types import SimpleNamespace

import pytest

from memories import jobs
from memories.embedding import active, loader, queue
from memories.models import ActiveModel, Vector
from tests.support.api import embed_everything, stop_other_workers


@pytest.fixture
def worker(monkeypatch):
    """Make a worker with a model of that label. Calling it does one round of its work."""
    model = loader.current()
    monkeypatch.setattr(queue, "wake_embedder", lambda: None)
    monkeypatch.setattr(active, "SILENCE_SECONDS", 0)

    def start(label):
        own, heard = copy.copy(model), {}
        own.label = label

        def work():
            monkeypatch.setattr(loader, "_embedder", own)
            monkeypatch.setattr(active, "_last_heard", heard)
            jobs.sweep()
            jobs.embed_pending()

        work.embedder = own
        return work

    return start


def models():
    return list(Vector.across_tenants.order_by("passage").values_list("model", flat=True))


def test_a_worker_with_another_model_leaves_the_active_ones_vectors_alone(agent, worker):
    agent.record("An otter.")
    older, newer = worker("older"), worker("newer")
    older()
    newer()
    assert models() == ["older"]
    stop_other_workers()
    newer()
    agent.record("A heron.")
    older()
    restarted = worker("older")
    restarted()
    assert (ActiveModel.objects.get().label, models()) == ("newer", ["newer", ""])
    assert "keywords only" in agent.ok("POST", "retrieve", {"query": "otter"})["notice"]
    newer()
    assert models() == ["newer", "newer"]


def test_a_model_is_given_up_only_after_a_silence(agent, worker, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(active, "time", clock)
    monkeypatch.setattr(active, "SILENCE_SECONDS", 10)
    right, wrong = worker("right"), worker("wrong")

    def active_after(seconds, each):
        clock.now += seconds
        each()
        return ActiveModel.objects.get().label

    right()
    assert active_after(0, wrong) == active_after(60, wrong) == "right"
    stop_other_workers()
    assert [active_after(9, wrong), active_after(1, wrong)] == ["right", "wrong"]
    assert active_after(60, right) == "wrong"
    stop_other_workers()
    assert active_after(10, right) == "right"


def test_a_batch_that_ends_after_the_model_has_changed_is_not_stored(agent, worker):
    older, newer = worker("older"), worker("newer")
    older()
    stop_other_workers()
    newer()
    agent.record("An otter.")
    queue.embed_batch(older.embedder)
    assert models() == [""]


def test_a_process_that_got_a_later_revision_asks_for_the_active_one(agent, monkeypatch):
    agent.record("An otter.")
    embed_everything()
    pinned, later = loader.current(), copy.copy(loader.current())
    assert ActiveModel.objects.get().revision == pinned.revision != ""
    later.label, later.revision = "later", "f" * 40
    monkeypatch.setattr(loader, "_embedder", later)
    monkeypatch.setattr(loader, "_revision", None)
    monkeypatch.setattr(loader, "_next_attempt", 0.0)

    assert active.embedder() is None
    assert loader._revision == pinned.revision
    assert active.embedder().label == ActiveModel.objects.get().label == pinned.label
    assert models() == [pinned.label]
