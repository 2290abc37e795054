import pytest

from memories.models import Tombstone
from memories.search.index import packing
from tests.support.api import embed_everything, whole_database


@pytest.fixture
def notes(agent):
    for user in "AB":
        events = [
            {"content": f"note {n} of user{user}", "session_id": f"{user}{n}"} for n in range(3)
        ]
        agent.record_all(events, user_id=user)


def test_deleting_one_users_notes_leaves_the_others(agent, notes):
    reply = agent.ok("POST", "content/delete", {"user_id": "A"})
    assert reply == {"matched": 3, "deleted": 3, "dry_run": False}
    assert (len(agent.contents("user_id=A")), len(agent.contents())) == (0, 3)


def test_deleting_a_session(agent, notes):
    agent.ok("POST", "content/delete", {"session_id": "B1"})
    assert agent.contents("user_id=B") == ["note 2 of userB", "note 0 of userB"]


def test_a_dry_run_only_counts(agent, notes):
    reply = agent.ok("POST", "content/delete", {"user_id": "A", "dry_run": True})
    assert (reply["matched"], reply["deleted"], len(agent.contents())) == (3, 0, 6)


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"dry_run": False},
        {"user_id": ""},
        {"user_id": " "},
        {"metadata_filter": {}},
        {"ids": []},
        {"user_id": "A", "session_id": None},
        {"user_id": "A", "metadata_filter": {"team": []}},
        {"user_id": "A", "dryrun": True},
    ],
    ids=str,
)
def test_an_empty_or_misspelt_filter_is_refused(agent, notes, body):
    assert agent.send("POST", "content/delete", body).status_code == 400
    assert len(agent.contents()) == 6


@pytest.mark.parametrize("packed", [False, True])
def test_deleted_means_gone_from_every_table(agent, packed):
    agent.record_all((f"the cache, note {n}" for n in range(130)), session_id="kept")
    fields = {
        "title": "wombat",
        "tags": ["wombat"],
        "session_id": "wombat",
        "external_id": "wombat",
    }
    event = agent.write({"content": "the wombat cache", **fields}, Idempotency_Key="k")["id"]
    embed_everything()
    if packed:
        packing.pack_where_due()
    assert agent.recalled("wombat")[0] == "the wombat cache"

    agent.ok("DELETE", f"content/{event}")
    assert "wombat" not in whole_database()
    assert Tombstone.across_tenants.get().id.hex == event.replace("-", "")
    assert agent.send("GET", f"content/{event}").status_code == 404
    assert agent.send("DELETE", f"content/{event}").status_code == 404
    assert agent.recall("", ids=[event]) == []
    assert agent.ok("GET", "")["index"] == {"passages": 130, "pending": 0}
    assert len(agent.recall("cache", fusion="keyword", limit=100, token_budget=50_000)) == 100


@pytest.mark.parametrize(
    ("fields", "returns"),
    [({"external_id": "x"}, False), ({"timestamp": "2020-01-01"}, False), ({}, True)],
)
def test_an_import_does_not_bring_it_back_but_saying_it_again_does(agent, fields, returns):
    agent.ok("DELETE", f"content/{agent.record('note', **fields)['id']}")
    reply = agent.record("note", **fields)
    assert bool(agent.contents()) == returns
    assert ("deleted earlier" in reply.get("notice", "")) != returns


def test_deleting_a_memory_leaves_nothing_of_it(agent):
    other = agent.new_memory()
    other.record("kept")
    agent.record_all(f"wombat {n}" for n in range(130))
    packing.pack_where_due()
    assert agent.colleague("member").send("DELETE", "").status_code == 403
    agent.ok("DELETE", "")
    assert "wombat" not in whole_database()
    assert other.recalled("kept") == ["kept"]
