"""Whatever was written, a deletion takes all of its source's words, and nobody else's."""

import os

import pytest

from memories.search.index import packing
from tests.support.api import whole_database
from tests.support.histories import USERS, History, export, import_into, words_in

FIRST_SEED = 1000 * int(os.environ.get("THOROUGH", 0))


def choose_deletion(history):
    """Its request's body, and what tells the sources that it deletes."""
    events = [x for x in history.agent.ok("GET", "content?limit=500") if "event-" in str(x)]
    name = history.random.choice(["session_id", "session_id", "user_id", "event"])
    if name == "event" and events:
        event = history.random.choice(events)
        return {"ids": [event["id"]]}, lambda source: source.event == event["external_id"]
    name = "user_id" if name == "user_id" else "session_id"
    value = history.random.choice(["ann", "bob"] if name == "user_id" else [*filter(None, USERS)])
    return {name: value}, lambda source: getattr(source, name) == value


def delete_and_check(history):
    agent, (body, is_deleted) = history.agent, choose_deletion(history)
    packing.pack_where_due()
    archive, stored, shown = export(agent), words_in(whole_database()), history.current_words()

    rehearsed = agent.ok("POST", "content/delete", body | {"dry_run": True})
    assert words_in(whole_database()) == stored
    done = agent.ok("POST", "content/delete", body)
    assert done == rehearsed | {"dry_run": False, "deleted": rehearsed["matched"]}

    still_shown = {x for x in shown - history.labels if not any(map(is_deleted, history.said[x]))}
    for sources in history.said.values():
        sources[:] = [each for each in sources if not is_deleted(each)]
    gone = {word for word, sources in history.said.items() if not sources}
    kept = stored - gone - history.labels
    left, exported = words_in(whole_database()), words_in(export(agent))
    assert (left & gone, exported & gone) == (set(), set())
    assert (kept - left, kept - exported) == (set(), set())
    assert still_shown - history.current_words() == set()

    for method, path, sent, key in history.requests:
        if words_in(sent) & gone & stored:
            assert words_in(agent.send(method, path, sent, Idempotency_Key=key).content) == set()
    import_into(agent, archive)
    assert words_in(whole_database()) == left
    return len(gone & stored)


def run(agent, seed, rounds):
    history, deleted = History(agent, seed), 0
    for number in range(rounds):
        for _ in range(20):
            history.write()
        if number == 1:
            history.agent, history.requests = agent.new_memory(), []
            import_into(history.agent, export(agent))
            agent.ok("DELETE", "")
        deleted += delete_and_check(history)
    return deleted


def test_a_short_history(agent):
    assert run(agent, 0, rounds=2)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST_SEED + 1, FIRST_SEED + 13))
def test_a_long_history(agent, seed):
    assert run(agent, seed, rounds=7)
