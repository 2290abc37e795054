from datetime import timedelta

from django.db.models import F

from memories.embedding import active, loader, queue
from memories.models import Vector
from tests.support.api import embed_everything


def pending(agent):
    return agent.ok("GET", "")["index"]["pending"]


def meddle(monkeypatch, before):
    embedder = loader.current()
    real = embedder.embed_passages
    monkeypatch.setattr(embedder, "embed_passages", lambda texts: before(texts) or real(texts))


def test_one_failing_passage_holds_up_no_other_and_is_filled_in_later(agent, monkeypatch):
    def fail_on_second(texts):
        if "second walrus" in texts:
            raise RuntimeError("broken")

    notes = ["first otter", "second walrus", "third heron"]
    agent.record_all(notes)
    with monkeypatch.context() as patch:
        meddle(patch, fail_on_second)
        embed_everything()
    assert pending(agent) == 1
    assert [agent.recalled(note.split()[1])[0] for note in notes] == notes

    embed_everything()
    assert pending(agent) == 1, "It waits before its next attempt."
    Vector.across_tenants.update(retry_at=F("retry_at") - timedelta(minutes=1))
    embed_everything()
    assert pending(agent) == 0


def test_an_event_deleted_while_it_is_embedded_leaves_no_vector(agent, monkeypatch):
    event = agent.record("otter")["id"]
    meddle(monkeypatch, lambda texts: agent.ok("DELETE", f"content/{event}") and None)
    embed_everything()
    assert not Vector.across_tenants.exists()


def test_a_fresh_write_goes_before_another_tenants_backlog(agent, outsider):
    outsider.record_all(f"old {n}" for n in range(300))
    agent.record("fresh")
    outsider.record_all(f"new {n}" for n in range(300))
    queue.embed_batch(active.embedder())
    assert (pending(agent), pending(outsider)) == (0, 600)
