"""A request that spans many tags holds the lock of one memory at a time."""

import contextlib
import threading
from functools import partial

import pytest
from django.db import connection

from awareness.core import limits
from awareness.supermemory.store import documents, writing
from tests.support.board import at_once

BATCH = "/v3/documents/batch"


def under(tags):
    return {"documents": [{"content": f"Of {tag}", "containerTag": tag} for tag in tags]}


def locks_held():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
        )
        return cursor.fetchone()[0]


def watch_locks(monkeypatch, name):
    """How many locks are held at each call of that function."""
    held, real = [], getattr(writing, name)
    monkeypatch.setattr(writing, name, lambda *given: held.append(locks_held()) or real(*given))
    return held


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("count", [5, pytest.param(300, marks=pytest.mark.slow)])
def test_the_locks_held_do_not_grow_with_the_tags(agent, monkeypatch, count):
    adding = watch_locks(monkeypatch, "add_document")
    deleting = watch_locks(monkeypatch, "delete_threads")
    sent = under(f"tag-{n}" for n in range(count, 0, -1))

    reply = agent.ok("POST", BATCH, {**sent, "filepath": "/notes/a"})
    first = agent.ok("GET", f"/v3/documents/{reply['results'][0]['id']}")
    gone = agent.ok("DELETE", "/v3/documents/bulk", {"filepath": "/notes/"})

    assert (reply["success"], gone["deletedCount"]) == (count, count)
    assert first["containerTags"] == [f"tag-{count}"]
    assert adding == deleting == [1] * count


@pytest.mark.django_db(transaction=True)
def test_under_an_idempotency_key_the_tags_are_limited(agent, monkeypatch):
    monkeypatch.setattr(documents, "TAGS_UNDER_A_KEY", 2)
    three, everything = under("abc"), {"containerTags": [*"abc"]}
    assert "in parts" in agent.send("POST", BATCH, three, Idempotency_Key="k").text
    assert agent.ok("POST", BATCH, under("ab"), Idempotency_Key="k")["success"] == 2
    assert agent.ok("POST", BATCH, three)["success"] == 3
    bulk = partial(agent.send, "DELETE", "/v3/documents/bulk", everything)
    assert bulk(Idempotency_Key="d").status_code == 400
    assert bulk().json()["deletedCount"] == 3


@pytest.mark.django_db(transaction=True)
def test_two_batches_with_their_tags_in_opposite_orders_both_succeed(agent, monkeypatch):
    agent.ok("POST", BATCH, under("ab"))
    both_hold_a_tag, real = threading.Barrier(2), writing.add_document

    def add_document(writer, new):
        # Had they started at opposite ends, they would meet here and then wait for each other.
        with contextlib.suppress(threading.BrokenBarrierError):
            both_hold_a_tag.wait(1)
        return real(writer, new)

    monkeypatch.setattr(writing, "add_document", add_document)
    replies = at_once([partial(agent.send, "POST", BATCH, under(x)) for x in ("ab", "ba")])

    assert [(reply.status_code, reply.json()["success"]) for reply in replies] == [(200, 2)] * 2


def test_a_batch_may_have_thousands_of_documents_but_not_multiply_its_size(agent):
    reply = agent.ok("POST", BATCH, {"documents": ["One", *[{}] * 2999]})
    shared = {"content": "x" * limits.CONTENT_BYTES, "documents": [{}] * 11}

    assert (reply["success"], reply["failed"]) == (1, 2999)
    assert agent.send("POST", BATCH, shared).status_code == 413
    assert agent.send("POST", BATCH, {"documents": ["x"] * 5001}).status_code == 400
