"""Postgres says which model makes the vectors."""

import copy

import pytest

from memories import jobs
from memories.embedding import active, loader, queue
from memories.models import ActiveModel, Vector
from tests.support.api import embed_everything


@pytest.fixture
def worker(monkeypatch):
    """Make a worker with a model of that label. Calling it does one round of its work."""
    model = loader.current()
    monkeypatch.setattr(queue, "wake_embedder", lambda: None)

    def start(label):
        own, state = copy.copy(model), {"proposed": ""}
        own.label = label

        def work():
            monkeypatch.setattr(loader, "_embedder", own)
            monkeypatch.setattr(active, "_proposed", state["proposed"])
            jobs.sweep()
            jobs.embed_pending()
            state["proposed"] = active._proposed

        work.embedder = own
        return work

    return start


def models():
    return list(Vector.across_tenants.order_by("passage").values_list("model", flat=True))


def test_a_worker_with_another_model_leaves_the_active_ones_vectors_alone(agent, worker):
    agent.record("An otter.")
    older, newer = worker("older"), worker("newer")
    older()
    assert models() == ["older"]
    newer()
    agent.record("A heron.")
    older()
    assert (ActiveModel.objects.get().label, models()) == ("newer", ["newer", ""])
    assert "keywords only" in agent.ok("POST", "retrieve", {"query": "otter"})["notice"]
    newer()
    assert models() == ["newer", "newer"]


def test_a_batch_that_ends_after_the_model_has_changed_is_not_stored(agent, worker):
    older, newer = worker("older"), worker("newer")
    older()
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
